#include "ingest/rows/pieces.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "ingest/encoding.h"
#include "ingest/part.h"
#include "platform/parallel.h"

namespace lakana::ingest {
namespace {

struct Piece {
  Place start;
  Place end;
  std::unique_ptr<Survey> survey;  // Set from when it is read until it is accepted.
  std::exception_ptr failure;
  std::optional<Column> row;  // The columns that it was converted with, and their tallies.
  RowGroup group;
};

// Memory that one piece after another uses, since new memory costs more than parsing does.
struct PieceBuffers {
  std::vector<PageBuffer> columns;
  std::string pages;
};

PieceBuffers& BuffersOfThread() {
  thread_local PieceBuffers buffers;
  return buffers;
}

void SwapBuffers(Column& column, std::vector<PageBuffer>& buffers, size_t& next) {
  if (next == buffers.size()) buffers.emplace_back();
  std::swap(column.page, buffers[next++]);
  column.page.Clear();
  for (Column& child : column.children) SwapBuffers(child, buffers, next);
}

class PieceReader {
 public:
  PieceReader(Reading& reading, const MappedFile& file, const Records& records, Place start,
              const char* end)
      : reading_(reading), file_(file), records_(records), text_(start.at, end), next_(start) {
    starts_.push_back(start);
  }

  CleanRows Read(Format format) {
    GuessFromSample();
    const size_t columns = guess_ ? guess_->children.size() : 0;
    // Each piece becomes a row group, and the engine holds an entry for each of their columns.
    piece_size_ =
        std::max(std::clamp(text_.size() >> 10, 2 * kChunkSize, 32 * kChunkSize), columns * 4096);
    pieces_.resize((text_.size() / piece_size_) + 1);
    const Step step = reading_.Begin("reading", std::ssize(pieces_));
    ParallelFor(pieces_.size(), reading_.threads, [&](size_t index) {
      Accept(index, SurveyPiece(index, StartOf(index)));
      if (step) step->Advance(1);
    });

    Column row = survey_->Settle(reading_);
    ConvertAgain(row);
    // Small buffers stay, for a source's next file.
    if (text_.size() > piece_size_) BuffersOfThread() = {};
    for (Piece& piece : pieces_) {
      row.AddTallies(piece.row.value());
      if (piece.group.rows > 0) pages_.groups.push_back(std::move(piece.group));
    }
    row.AddNotes(reading_);
    return {format, std::move(row.type.fields), std::move(pages_)};
  }

 private:
  using Step = std::optional<ProgressStep>;

  void GuessFromSample() {
    const size_t size = std::clamp<size_t>(text_.size() / 32, 8 << 10, 256 << 10);
    if (size >= text_.size()) return;
    const std::unique_ptr<Survey> sample = records_.NewSurvey();
    PieceRows none;
    records_.Read(next_, text_.data() + size, sample.get(), none);
    Guess(*sample);
  }

  void Guess(const Survey& survey) {
    Reading trial = reading_;
    Part part;
    if (trial.part != nullptr) trial.part = &part;
    std::shared_ptr<const Column> guess;
    try {
      guess = std::make_shared<const Column>(survey.Settle(trial));
    } catch (const Error&) {
      return;  // Later rows may settle what these leave ambiguous.
    }
    const std::scoped_lock lock(guess_mutex_);
    guess_ = std::move(guess);
  }

  // Returns where the piece probably starts.
  Place StartOf(size_t index) {
    if (index == pieces_.size()) return {text_.data() + text_.size()};
    const std::scoped_lock lock(starts_mutex_);
    while (starts_.size() <= index) {
      Place place = starts_.back();
      const std::string_view ahead = text_.substr(starts_.size() * piece_size_, piece_size_ / 8);
      const char* at = records_.GuessStart({place.at, ahead.data()}, ahead);
      if (at != text_.data() + text_.size() && at[-1] == '\r' && *at == '\n') ++at;
      place.line += CountLineEnds({place.at, at});
      place.at = at;
      starts_.push_back(place);
    }
    return starts_[index];
  }

  Piece SurveyPiece(size_t index, Place start) {
    Piece piece{.start = start, .survey = records_.NewSurvey()};
    std::unique_lock lock(guess_mutex_);
    const std::shared_ptr<const Column> guess = guess_;
    lock.unlock();
    try {
      ReadPiece(index, piece, guess.get());
    } catch (const Error&) {
      piece.failure = std::current_exception();  // It counts only if the start was right.
    }
    return piece;
  }

  void ReadPiece(size_t index, Piece& piece, const Column* row) {
    PieceBuffers& buffers = BuffersOfThread();
    const auto swap_buffers = [&](Column& columns) {
      size_t next = 0;
      SwapBuffers(columns, buffers.columns, next);
    };
    Column columns = row != nullptr ? *row : Column();
    swap_buffers(columns);
    PieceRows rows{row != nullptr ? &columns : nullptr, piece.survey != nullptr};
    piece.end = records_.Read(piece.start, StartOf(index + 1).at, piece.survey.get(), rows);
    file_.Release({piece.start.at, piece.end.at});
    if (rows.row != nullptr) {
      buffers.pages.clear();
      piece.group = EncodeRowGroup(columns, rows.count, buffers.pages);
      const std::scoped_lock writing(pages_mutex_);
      piece.group.offset = pages_.Append(buffers.pages);
    }
    swap_buffers(columns);
    if (rows.row != nullptr) piece.row = std::move(columns);
  }

  // Takes the pieces in their order, as far as they have been read.
  void Accept(size_t index, Piece read) {
    const std::scoped_lock lock(order_mutex_);
    pieces_[index] = std::move(read);
    for (; accepted_ < pieces_.size() && pieces_[accepted_].survey; ++accepted_) {
      Piece& piece = pieces_[accepted_];
      if (piece.start != next_) piece = SurveyPiece(accepted_, next_);
      std::unique_ptr<Survey> survey = std::move(piece.survey);
      if (piece.failure) std::rethrow_exception(piece.failure);
      if (survey_) {
        survey_->Merge(reading_, *survey);
      } else {
        survey_ = std::move(survey);
      }
      next_ = piece.end;
      if (accepted_ + 1 < pieces_.size()) Guess(*survey_);
    }
  }

  void ConvertAgain(const Column& row) {
    std::vector<size_t> stale;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const std::optional<Column>& used = pieces_[i].row;
      if (!used || !used->ConvertsLike(row)) stale.push_back(i);
    }
    const Step step = reading_.Begin("converting", std::ssize(stale));
    ParallelFor(stale.size(), reading_.threads, [&](size_t index) {
      ReadPiece(stale[index], pieces_[stale[index]], &row);
      if (step) step->Advance(1);
    });
  }

  Reading& reading_;
  const MappedFile& file_;
  const Records& records_;
  const std::string_view text_;
  size_t piece_size_ = 0;

  std::mutex starts_mutex_;
  std::vector<Place> starts_;

  std::mutex pages_mutex_;
  PageFile pages_{reading_.ScratchFile("rows.parquet")};

  std::mutex guess_mutex_;
  std::shared_ptr<const Column> guess_;

  std::mutex order_mutex_;  // Guards all below.
  std::vector<Piece> pieces_;
  size_t accepted_ = 0;
  Place next_;                      // Where the accepted pieces end.
  std::unique_ptr<Survey> survey_;  // The survey of the accepted pieces.
};

}  // namespace

CleanRows ReadInPieces(Reading& reading, Format format, const MappedFile& file,
                       const Records& records, Place start, const char* end) {
  return PieceReader(reading, file, records, start, end).Read(format);
}

}  // namespace lakana::ingest
