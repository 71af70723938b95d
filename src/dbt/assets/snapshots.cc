// A snapshot becomes a history, and a view of it that has dbt's name and dbt's columns.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/assets/key_tests.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

class SnapshotMapping {
 public:
  SnapshotMapping(Conversion& conversion, const Node& node)
      : conversion_(conversion), node_(node), config_(node.config()) {}

  void Convert() {
    query_ = RecoverQuery(conversion_, node_);
    FitForTable(conversion_, node_, query_);
    const std::vector<std::string> name = Split(node_.table, '.');
    history_ = conversion_.manifest.ReserveTable(name[0], name[1] + "_history");
    Draft& view = conversion_.StartDraft(node_, Draft::Kind::kSql);
    Draft& history = conversion_.drafts[history_];
    for (const char* key : {"owner", "tags"}) {
      if (view.keys.contains(key)) history.keys[key] = view.keys[key];
    }
    ChooseKeys(history.keys);
    history.code = query_.sql;
    if (!added_.empty())
      history.code = Wrapped(fmt::format("SELECT *, {} FROM", Join(added_, ", ")), query_.sql);
    view.keys["materialize"] = "view";
    view.code = ViewSql();
    Declare(view.code);
    conversion_.project.twins.push_back({node_.table, node_.relation, true});
    conversion_.project.copies.push_back({history_, CopySql()});
    conversion_.report.Changed(
        node_.file, fmt::format("`{}` is now a view, with dbt's columns, of the history `{}`.",
                                node_.table, history_));
    conversion_.ReportSettings(
        node_, {"unique_key", "strategy", "updated_at", "check_cols", "invalidate_hard_deletes",
                "hard_deletes", "snapshot_meta_column_names", "dbt_valid_to_current"});
  }

 private:
  // Returns the SQL name that dbt's table has for one of dbt's own columns.
  std::string MetaColumn(const std::string& usual) const {
    const std::string chosen = TextAt(At(config_, "snapshot_meta_column_names"), usual);
    return chosen.empty() ? usual : conversion_.NameSql(chosen);
  }

  // Adds a column to the history, which the view hides. `past` gives it from dbt's table.
  std::string AddColumn(const std::string& name, const std::string& now, const std::string& past) {
    added_.push_back(fmt::format("{} AS {}", now, name));
    copied_.push_back(fmt::format("{} AS {}", past, name));
    hidden_.push_back(name);
    return name;
  }

  void ChooseKeys(Keys& keys) {
    keys["materialize"] = "history";
    std::vector<std::string> compared;
    for (const std::string& key : TextsAt(config_, "unique_key")) {
      const std::optional<std::string> column = AsColumnName(key);
      compared.push_back(
          column ? *column : AddColumn(fmt::format("dbt_key_{}", compared.size() + 1), key, key));
      key_columns_.push_back(conversion_.NameSql(compared.back()));
    }
    keys["unique_key"] = compared;
    ReportNullableKey(conversion_, node_, TextsAt(config_, "unique_key"));
    const std::string updated_at = TextAt(config_, "updated_at");
    if (!updated_at.empty()) {
      const std::optional<std::string> column = AsColumnName(updated_at);
      compared.push_back(
          column ? *column : AddColumn("dbt_changed_at", updated_at, MetaColumn("dbt_updated_at")));
      keys["changed_at"] = compared.back();
      ChooseTimeType(updated_at);
    }
    const std::string strategy = TextAt(config_, "strategy");
    if (strategy == "timestamp") {
      // A history doesn't compare `changed_at`. So a copy of it starts a version when dbt would.
      AddColumn("dbt_version", updated_at, MetaColumn("dbt_updated_at"));
      CompareOnly(compared, keys);
    } else if (strategy != "check") {
      conversion_.report.NeedsPerson(
          node_.file,
          fmt::format("The strategy `{}` is left out, so any change starts a version.", strategy));
    } else if (At(config_, "check_cols") != "all") {
      for (const std::string& column : TextsAt(config_, "check_cols"))
        compared.push_back(AsColumnName(column).value_or(column));
      CompareOnly(compared, keys);
    }
    const std::string deletes = TextAt(config_, "hard_deletes");
    if (deletes == "invalidate" || deletes == "new_record" ||
        At(config_, "invalidate_hard_deletes") == true)
      keys["on_missing"] = "delete";
    if (deletes == "new_record") {
      conversion_.report.NeedsPerson(
          node_.file,
          "A deleted key now only has its version closed. There is no row "
          "for the deletion, and no column `dbt_is_deleted`.");
    } else if (keys.contains("on_missing") && !updated_at.empty()) {
      conversion_.report.Changed(node_.file,
                                 "A deleted key that returns with an old `updated_at` is now dated "
                                 "by the run, so that its versions don't overlap.");
    }
  }

  void ChooseTimeType(const std::string& updated_at) {
    if (!query_.columns) return;
    Columns time = {{"time", {"TIMESTAMP"}}};
    conversion_.Declare("__lakana." + SafeName(history_), query_.columns);
    time =
        conversion_.engine
            .Describe(fmt::format("SELECT {} FROM __lakana.\"{}\"", updated_at, SafeName(history_)))
            .value_or(time);
    time_type_ = time.at(0).type.ToString();
  }

  void CompareOnly(const std::vector<std::string>& compared, Keys& keys) const {
    const auto is_column = [&](const std::string& name) {
      return FindColumn(*query_.columns, name) != nullptr || std::ranges::count(hidden_, name) > 0;
    };
    if (!query_.columns || !std::ranges::all_of(compared, is_column)) {
      return conversion_.report.NeedsPerson(
          node_.file, fmt::format("A change in any column now starts a version, since the import "
                                  "couldn't tell which ones dbt ignores. List those under "
                                  "`ignore_changes` in `{}`.",
                                  history_));
    }
    for (const engine::Column& column : *query_.columns) {
      if (std::ranges::count(compared, FoldColumn(column.name), FoldColumn) == 0)
        keys["ignore_changes"].push_back(column.name);
    }
  }

  std::string ViewSql() const {
    std::vector<std::string> hidden = hidden_;
    hidden.insert(hidden.end(), {"valid_from", "valid_to"});
    const std::string from = "valid_from::" + time_type_;
    std::string to = "valid_to::" + time_type_;
    if (const std::string current = TextAt(config_, "dbt_valid_to_current"); !current.empty())
      to = fmt::format("coalesce({}, {})", to, current);
    std::string hashed;
    for (const std::string& key : key_columns_) hashed += key + ", '|', ";
    return fmt::format(
        "SELECT\n    * EXCLUDE ({0}),\n    md5(concat({1}{2})) AS {3},\n    {2} AS {4},\n"
        "    {2} AS {5},\n    {6} AS {7}\nFROM {8}\n",
        Join(hidden, ", "), hashed, from, MetaColumn("dbt_scd_id"), MetaColumn("dbt_updated_at"),
        MetaColumn("dbt_valid_from"), to, MetaColumn("dbt_valid_to"),
        conversion_.TableSql(history_));
  }

  // Returns dbt's versions with the history's columns.
  std::string CopySql() const {
    std::vector<std::string> own;
    for (const char* usual : {"dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"})
      own.push_back(MetaColumn(usual));
    std::string to = own.back();
    if (const std::string current = TextAt(config_, "dbt_valid_to_current"); !current.empty())
      to = fmt::format("nullif({}, {})", to, current);
    std::vector<std::string> values = copied_;
    values.push_back(own[2] + "::TIMESTAMPTZ AS valid_from");
    values.push_back(to + "::TIMESTAMPTZ AS valid_to");
    std::string filter;
    if (At(config_, "hard_deletes") == "new_record") {
      own.push_back(MetaColumn("dbt_is_deleted"));
      filter = fmt::format(" WHERE {} IS DISTINCT FROM 'True'", own.back());
    }
    return fmt::format("SELECT * EXCLUDE ({}), {} FROM {}{}", Join(own, ", "), Join(values, ", "),
                       node_.relation, filter);
  }

  void Declare(const std::string& view_sql) const {
    if (!query_.columns) return;
    Columns columns = *query_.columns;
    for (const std::string& name : hidden_) columns.push_back({name, {"VARCHAR"}});
    for (const char* name : {"valid_from", "valid_to"}) columns.push_back({name, {"TIMESTAMPTZ"}});
    conversion_.Declare(history_, columns);
    conversion_.Declare(node_.table, conversion_.engine.Describe(view_sql));
  }

  Conversion& conversion_;
  const Node& node_;
  const Json& config_;
  Query query_;
  std::string history_;
  std::string time_type_ = "TIMESTAMP";   // The type of dbt's `dbt_valid_from`.
  std::vector<std::string> key_columns_;  // As SQL.
  // These three have an item for each column that the history adds to the query's.
  std::vector<std::string> added_;
  std::vector<std::string> copied_;
  std::vector<std::string> hidden_;
};

}  // namespace

void ConvertSnapshot(Conversion& conversion, const Node& node) {
  SnapshotMapping(conversion, node).Convert();
}

}  // namespace lakana::dbt
