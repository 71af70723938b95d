#include "refresh/refresh.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "engine/sql/fingerprint.h"
#include "refresh/clustering.h"
#include "refresh/refresher.h"

namespace lakana::refresh {
namespace {

// Below this cost, a rebuild takes no longer than the several queries of a refresh.
constexpr double kSmallRebuild = 200'000;

QueryOutline OutlineOf(const query::BoundQuery& outline) {
  const std::vector<query::Recipe::Table>& tables = outline.recipe->tables;
  return {outline.sql, tables.size(), outline.order != engine::RowOrder::kAny,
          std::ranges::any_of(tables, &query::Recipe::Table::is_past)};
}

std::string WhyPoliciesVary(const query::BoundQuery& query) {
  for (const catalog::CallerPolicies& policies : query.policies) {
    for (const catalog::Policy& policy : policies.list) {
      if (!engine::FingerprintOf(policy.text).volatile_call.empty())
        return "a policy on an input depends on the time";
    }
  }
  return "";
}

class Updater {
 public:
  Updater(const query::Context& context, const Request& request)
      : context_(context), request_(request) {}

  Result Run() {
    Refresh refresh = InFull(WhyNoBasis());
    if (refresh.outcome.reason.empty()) {
      request_.check_columns(Outline());
      refresh = TryToRefresh();
    }
    if (!refresh.write) return Rebuild(std::move(refresh.outcome));
    return Finish(
        *outline_, std::move(*refresh.write),
        {.outcome = std::move(refresh.outcome), .passed_before = request_.basis->passed_checks});
  }

 private:
  std::string WhyNoBasis() const {
    if (request_.mode == Mode::kFull) return "it says `refresh: full`";
    if (!request_.why_rebuild.empty()) return request_.why_rebuild;
    if (!request_.target.Exists() || request_.target.IsView()) return "it has no table yet";
    if (!request_.basis) return "what its table was built from isn't recorded";
    if (request_.basis->content_id != request_.content_id)
      return "its table was written since its last build";
    return "";
  }

  const query::BoundQuery& Outline() {
    if (!outline_)
      outline_ = query::Outline(context_, request_.sql, request_.definitions, request_.shortcuts);
    return *outline_;
  }

  const Analysis& Analyze() {
    if (!analysis_) analysis_.emplace(context_, OutlineOf(Outline()), request_.find_line);
    return *analysis_;
  }

  // A rebuild is right whatever went wrong here, and reports the fault if it is the query's own.
  Refresh TryToRefresh() {
    try {
      return Compare();
    } catch (const Error& error) {
      context_.cancel.Check();
      if (TraitsOf(error.kind).is_transient) throw;
      LogDebug(fmt::format("can't refresh `{}`: {}", request_.target.name, error.message));
      return InFull("the refresh failed with an error");
    }
  }

  Refresh Compare() {
    const Basis& then = *request_.basis;
    const Basis now = BasisOf(context_, *outline_, request_.configuration);
    for (const std::string& why : {WhyVolatile(context_, OutlineOf(*outline_), request_.find_line),
                                   WhyPoliciesVary(*outline_), WhyIncomparable(then, now)}) {
      if (!why.empty()) return InFull(why);
    }
    std::deque<Input> inputs = InputsOf(context_, *outline_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Input& input = inputs[i];
      if (!input.FindFilesSince(then.inputs[i].snapshot))
        return InFull(fmt::format("{} no longer has the snapshot that was read", input.Name()));
    }
    Refresh refresh = ApplyChanges(inputs);
    // The usual reasons tell how many rows changed and how, and the hidden ones count too.
    if (std::ranges::any_of(inputs, &Input::change) &&
        std::ranges::any_of(outline_->policies, &catalog::CallerPolicies::HidesRows))
      refresh.outcome.reason = "an input was written, and a row filter hides how";
    // The same rows may now come from other tables, and so inherit other policies. Only a commit
    // records that or a new name, though it needs no snapshot.
    if (refresh.write && !refresh.write->change &&
        (request_.target.renames.Any() ||
         !std::ranges::equal(then.inputs, now.inputs, {}, &InputBasis::provenance,
                             &InputBasis::provenance))) {
      const catalog::Object& target = request_.target;
      refresh.write->change = {
          .object = catalog::StageTable(context_.store, target,
                                        catalog::LoadMetadata(context_.store, target),
                                        refresh.write->update),
          .inputs = outline_->inputs,
          .replaces = true};
    }
    return refresh;
  }

  Refresh ApplyChanges(std::deque<Input>& inputs) {
    StoredResult stored(context_, request_.target, request_.options.partition_by);
    const auto unchanged = [&](const char* reason) {
      return Refresh{Outcome{Method::kUnchanged, reason}, stored.Stage({}, {}, {}, {})};
    };
    if (std::ranges::none_of(inputs, &Input::change)) return unchanged("its inputs didn't change");
    const double rebuild_cost = RebuildCost(context_, *outline_, stored);
    if (rebuild_cost < kSmallRebuild) return InFull("it is so small that this is quickest");
    if (const auto replaced = std::ranges::find_if(inputs, &Input::WasReplaced);
        replaced != inputs.end()) {
      if (const std::string why = Analyze().WhyOrderMatters(); !why.empty())
        return InFull(fmt::format("{} was written again, and {}", replaced->Name(), why));
    }
    for (Input& input : inputs) {
      // Comparing a row costs about as much as writing one.
      NetChange* change = input.change();
      if (change != nullptr &&
          static_cast<double>(change->RowsToCompare()) * 2 > rebuild_cost / 2 &&
          !change->SeemsEmpty(context_))
        return InFull(fmt::format("much of {} was rewritten", input.Name()));
    }
    for (Input& input : inputs) input.FindRows();
    if (std::ranges::all_of(inputs, [](const Input& input) { return input.changed().count == 0; }))
      return unchanged("its inputs have the same rows as before");
    if (!stored.Fits(outline_->columns)) return InFull("its columns differ from its table's");
    return Refresher(context_, *outline_, RebinderOf(*outline_), Analyze(), inputs, stored).Run();
  }

  Rebinder RebinderOf(const query::BoundQuery& first) const {
    return [this, &first](const Substitutes& substitutes) {
      const auto resolve =
          [&](const engine::TableReference& reference) -> std::optional<query::ResolvedTable> {
        for (const auto& [number, select] : substitutes) {
          const query::Recipe::Table& table = first.recipe->tables.at(number);
          if (FoldName(table.input.name) == FoldName(reference.name))
            return query::ResolvedTable{select, table.is_source};
        }
        return std::nullopt;
      };
      query::BoundQuery rows =
          query::Rebind(context_, request_.sql, request_.definitions, first, resolve);
      rows.order = engine::RowOrder::kAny;
      return rows;
    };
  }

  // `inputs` are the tables that `rows` reads.
  std::optional<ReplaceClustered> FindClustering(const query::BoundQuery& rows,
                                                 std::deque<Input>& inputs) {
    const std::vector<query::Recipe::Table>& tables = rows.recipe->tables;
    const auto largest = std::ranges::max_element(tables, {}, &query::Recipe::Table::rows);
    if (largest == tables.end() || largest->rows <= RowsPerRange(context_) ||
        request_.mode == Mode::kFull ||
        !request_.options.partition_by.value_or(std::vector<std::string>()).empty()) {
      return std::nullopt;
    }
    const auto number = static_cast<size_t>(largest - tables.begin());
    const std::optional<KeyColumn> key = Analyze().ClusteringKey(number);
    // The analysis was of an earlier binding, and a view or an input's columns may have changed.
    if (!key ||
        !WhyIncomparable(BasisOf(context_, *outline_, ""), BasisOf(context_, rows, "")).empty())
      return std::nullopt;
    return ReplaceClustered{{}, *key, number, &inputs, RebinderOf(rows)};
  }

  write::StagedWrite StageWhole(const query::BoundQuery& rows) {
    std::deque<Input> inputs = InputsOf(context_, rows);
    if (const std::optional<ReplaceClustered> clustered = FindClustering(rows, inputs)) {
      write::WriteOptions options = request_.options;
      options.strategy = *clustered;
      try {
        return write::StageRows(context_, request_.target, rows, options);
      } catch (const Error& error) {
        // The SQL that we added may be at fault, so only the plain query's error is reported.
        if (error.kind != ErrorKind::kQuery) throw;
      }
    }
    return write::StageRows(context_, request_.target, rows, request_.options);
  }

  Result Rebuild(Outcome outcome) {
    query::BoundQuery rows =
        query::Bind(context_, request_.sql, request_.definitions, request_.shortcuts);
    request_.check_columns(rows);
    // A deploy can't tell this before the inputs' columns are known.
    if (request_.mode == Mode::kRequired) {
      const Capability capability = Analyze().Capabilities();
      if (!capability.obstacle.empty()) throw RefusalToRebuild(capability);
    }
    write::StagedWrite write = StageWhole(rows);
    return Finish(std::move(rows), std::move(write), {std::move(outcome)});
  }

  Result Finish(query::BoundQuery rows, write::StagedWrite write, Report report) const {
    report.basis = BasisOf(context_, rows, request_.configuration);
    report.basis.content_id =
        write.change ? catalog::NewContentId(write.change->object) : request_.content_id;
    return {std::move(rows), std::move(write), std::move(report)};
  }

  const query::Context& context_;
  const Request& request_;
  std::optional<query::BoundQuery> outline_;
  std::optional<Analysis> analysis_;
};

}  // namespace

Result BringUpToDate(const query::Context& context, const Request& request) {
  return Updater(context, request).Run();
}

}  // namespace lakana::refresh
