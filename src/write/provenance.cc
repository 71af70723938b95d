#include "write/provenance.h"

#include <set>

#include "base/log.h"
#include "base/text.h"
#include "query/recipe.h"

namespace lakana::write {
namespace {

using catalog::Provenance;

// Returns the record if it is new, and has become the change's.
std::shared_ptr<Provenance> AttachRecord(const query::Context& context,
                                         const catalog::Object& target, Provenance record,
                                         catalog::ObjectChange& change) {
  change.provenance.reset();  // It may be that of a try which lost a race.
  if (record.inputs.empty() && (record.appends || target.provenance.empty())) return nullptr;
  if (!catalog::Succeed(record, target)) return nullptr;
  if (!target.metadata_key.empty() && !target.IsArtifact())
    record.after_sequence = catalog::LoadMetadata(context.store, target).last_sequence_number;
  change.object.provenance = record.id;
  const auto attached = std::make_shared<Provenance>(std::move(record));
  change.provenance = attached;
  return attached;
}

}  // namespace

void NoteRows(const query::Context& context, const catalog::Object& target,
              const query::BoundQuery& rows, StagedWrite& write, Tracing tracing) {
  if (!write.change || write.change->object.IsView()) return;
  Provenance record;
  if (rows.recipe) {
    std::vector<std::string> result;
    result.reserve(rows.columns.size());
    for (const engine::Column& column : rows.columns) result.push_back(column.name);
    record = query::PendingRecord(*rows.recipe, result, write.update.fields, write.derived);
  }
  record.appends = !write.change->replaces;
  // Or an incremental that reads itself would need a new record for each run.
  for (catalog::ProvenanceInput& input : record.inputs) {
    input.is_target =
        record.appends && input.object_id == target.id && input.provenance == target.provenance;
    if (input.is_target) input.provenance.clear();
  }
  const auto added = AttachRecord(context, target, std::move(record), *write.change);
  if (!added || !rows.recipe || (tracing != Tracing::kNow && !rows.recipe->policies_exist)) return;
  try {
    query::Trace(context, *added);
  } catch (const Error& error) {
    // The write goes on. The record stays pending, so those under a policy read nothing meanwhile.
    if (error.kind == ErrorKind::kCancelled) throw;
    LogDebug("can't trace a write yet: " + error.message);
  }
}

void NoteComputed(const query::Context& context, const catalog::Object& target,
                  const std::vector<std::string>& inputs, catalog::ObjectChange& change) {
  Provenance record;
  record.state = Provenance::State::kComputed;
  record.appends = !change.replaces && !change.object.IsArtifact();
  const auto add_inputs = [&](db::Transaction& tx) {
    std::set<std::string> seen = {FoldName(target.name)};
    for (std::vector<std::string> open = inputs; !open.empty();) {
      const std::string name = std::move(open.back());
      open.pop_back();
      const auto input = seen.insert(FoldName(name)).second ? context.Find(tx, name) : std::nullopt;
      if (!input) continue;
      open.insert(open.end(), input->view_inputs.begin(), input->view_inputs.end());
      if (!input->IsView()) record.inputs.push_back(query::Recipe::TableOf(*input, {}).input);
    }
  };
  if (!inputs.empty()) context.database.Read(add_inputs);
  AttachRecord(context, target, std::move(record), change);
}

void NoteSameRows(const query::Context& context, const catalog::Object& target,
                  const std::string& source, const std::vector<iceberg::Field>& before,
                  const std::vector<iceberg::Field>& after, catalog::ObjectChange& change) {
  Provenance record;
  if (!source.empty()) {
    record.columns = catalog::NamesOf(after);
    catalog::ProvenanceInput& input = record.inputs.emplace_back();
    input.provenance = source;
    catalog::ColumnLinks& links = input.scans.emplace_back();
    const iceberg::FieldIndex index(after);
    for (const iceberg::Field& field : before) {
      if (const iceberg::Field* same = index.Find(field.name)) links[field.id] = {same->id};
    }
  }
  AttachRecord(context, target, std::move(record), change);
}

}  // namespace lakana::write
