#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "iceberg/schema.h"
#include "ingest/csv/csv_rows.h"
#include "ingest/formats.h"
#include "ingest/rows/pieces.h"
#include "ingest/values/byte_search.h"
#include "ingest/values/inference.h"

namespace lakana::ingest {
namespace {

struct CsvSurvey : Survey {
  CsvSurvey(const CsvLayout& layout, const RowRules& rules)
      : layout(layout),
        rules(rules),
        profiles(layout.header.size()),
        used_width(rules.named_width()) {}

  void Merge(const Reading& /*reading*/, Survey& next) override {
    const auto& later = dynamic_cast<CsvSurvey&>(next);
    for (size_t i = 0; i < profiles.size(); ++i) profiles[i].Merge(later.profiles[i]);
    counts.Merge(later.counts);
    used_width = std::max(used_width, later.used_width);
    quoted_width = std::min(quoted_width, later.quoted_width);
  }

  Column Settle(Reading& reading) const override {
    rules.Finish(reading, counts);
    std::vector<std::string> header = layout.header;
    header.resize(used_width);
    const std::vector<std::string> names = reading.NameColumns(header);
    reading.CheckDeclaredAreAmong(names);

    Conventions conventions{reading.is_sheet ? '\0' : layout.delimiter};
    for (size_t i = 0; i < names.size(); ++i)
      conventions.Learn(profiles[i], reading.TypeFor(names[i]));
    Column row;
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<WantedType> wanted = reading.TypeFor(names[i]);
      if (wanted && wanted->type.IsNested()) {
        reading.Fail(
            layout.header_line,
            fmt::format("column {} is {}, which a {} can't hold", Show(names[i]),
                        wanted->type.ToString(), reading.is_sheet ? "sheet" : "delimited file"),
            "load it from JSON or Parquet");
      }
      Column column = InferColumn(reading, conventions, profiles[i], names[i], wanted);
      column.empty_is_null = quoted_width >= used_width;
      row.AddField(names[i], std::move(column));
    }
    return row;
  }

  const CsvLayout& layout;
  const RowRules& rules;
  std::vector<Profile> profiles;
  RowCounts counts;
  size_t used_width;               // Up to the last column with a name or a value.
  size_t quoted_width = SIZE_MAX;  // Up to the first column that has a cell without quotes.
};

class CsvRecords : public Records {
 public:
  CsvRecords(const Reading& reading, const CsvLayout& layout, const RowRules& rules)
      : reading_(reading), layout_(layout), rules_(rules) {
    for (const std::string& name : layout.header)
      typed_.push_back(reading.TypeFor(name).has_value());
  }

  std::unique_ptr<Survey> NewSurvey() const override {
    return std::make_unique<CsvSurvey>(layout_, rules_);
  }

  // A line end after an even number of quotes is outside quotes, unless one was a plain character.
  const char* GuessStart(std::string_view behind, std::string_view ahead) const override {
    const ByteVector quote = Repeated(reading_.choices.quote.value_or('\0'));
    const auto count = [&](std::string_view text) {
      return CountBytes(text, [&](ByteVector c, ByteVector /*next*/) { return c == quote; });
    };
    std::int64_t quotes = count(behind);
    for (std::string_view rest = ahead; !rest.empty();) {
      quotes += count(TakeLine(rest));
      if (quotes % 2 == 0) return rest.data();
    }
    TakeLine(ahead);
    return ahead.data();
  }

  Place Read(Place start, const char* limit, Survey* any_survey, PieceRows& rows) const override {
    auto* const survey = dynamic_cast<CsvSurvey*>(any_survey);
    const std::string_view body = rules_.body();
    RecordReader reader(reading_, body.substr(start.at - body.data()), start.line,
                        layout_.delimiter);
    std::vector<Plain> plain(layout_.header.size());
    RowCounts counts;
    while (reader.position() < limit) {
      Record& record = *reader.Next();
      if (!rules_.Admit(record, counts)) continue;
      for (size_t i = 0; i < plain.size(); ++i) plain[i].Parse(record.cells[i].text);
      if (survey != nullptr) AddToSurvey(record, plain, *survey);
      rows.Add([&](Column& row) {
        size_t i = 0;
        for (Column& column : row.children) {
          column.Add(record.cells[i], plain[i], record.line, reading_);
          ++i;
        }
      });
    }
    if (survey != nullptr) survey->counts = counts;
    return {reader.position(), reader.line()};
  }

 private:
  void AddToSurvey(const Record& record, const std::vector<Plain>& plain, CsvSurvey& survey) const {
    const size_t width = plain.size();
    for (size_t i = 0; i < width; ++i)
      survey.profiles[i].Add(record.cells[i], plain[i], record.line, reading_.choices, typed_[i]);
    for (size_t i = survey.used_width; i < width; ++i) {
      if (!record.cells[i].IsBlank()) survey.used_width = i + 1;
    }
    for (size_t i = 0; i < std::min(width, survey.quoted_width); ++i) {
      if (record.cells[i].kind != Cell::Kind::kQuoted) survey.quoted_width = i;
    }
  }

  const Reading& reading_;
  const CsvLayout& layout_;
  const RowRules& rules_;
  std::vector<bool> typed_;
};

}  // namespace

CleanRows PrepareCsv(Reading& reading, const Text& text, char usual_delimiter) {
  const CsvLayout layout = FindLayout(reading, text.content, usual_delimiter);
  if (layout.header.size() > iceberg::kMaxColumns) {
    reading.Fail(layout.header_line, fmt::format("the header has {}, and at most {} can be loaded",
                                                 Count(std::ssize(layout.header), "column"),
                                                 WithThousands(iceberg::kMaxColumns)));
  }
  const RowRules rules(reading, *text.file, layout);
  const std::string_view body = rules.body();
  return ReadInPieces(reading, Format::kCsv, *text.file, CsvRecords(reading, layout, rules),
                      {body.data(), layout.body_line}, body.data() + body.size());
}

}  // namespace lakana::ingest
