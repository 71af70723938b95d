#include "api/export_delivery.h"

#include <fmt/format.h>

#include "api/messages/queries.h"
#include "api/operation.h"
#include "base/confinement.h"
#include "base/paths.h"
#include "base/text.h"
#include "storage/export_target.h"
#include "storage/roots.h"
#include "tasks/source_build.h"

namespace lakana::api {
namespace {

constexpr const char* kRootsSetting = "LAKANA_EXPORTS__ROOTS";

template <typename Place>
void CheckReach(const query::Context& context, const Place& place, const ExportOrder& order) {
  const std::string& shown = order.to;
  const Settings& settings = context.settings;
  if (tasks::PrivatePlaces(context).Contains(place)) {
    throw Error(ErrorKind::kForbidden, shown + " is among Lakana's own files",
                "export to a place outside them");
  }
  if (!settings.team_worker && !order.is_confined && settings.export_roots.empty()) return;
  const std::string roots =
      ReplaceAll(settings.export_roots, "{environment}", context.environment.name);
  if (storage::Roots::Parse(kRootsSetting, roots).Contains(place)) return;
  const bool is_for_confinement = !settings.team_worker && settings.export_roots.empty();
  throw Error(ErrorKind::kForbidden, shown + " is outside the places that a worker may export to",
              fmt::format("{}choose another, or have the operator add it to {}",
                          is_for_confinement ? kConfinedHint : "", kRootsSetting));
}

std::string ResolveTarget(const query::Context& context, const ExportOrder& order) {
  const std::string& to = order.to;
  if (const auto place = storage::ParseS3Place(to)) {
    CheckReach(context, *place, order);
    return to;
  }
  const fs::path path = fs::path(context.settings.project_folder) / to;
  if (path.is_relative()) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` is relative, but this worker has no project folder", to),
                "give an absolute path, or s3://BUCKET/PATH");
  }
  const fs::path real = ResolveLinks(path);
  CheckReach(context, real, order);
  return real;
}

}  // namespace

Json DeliverExport(instance::Instance& instance, const query::Context& context,
                   const ExportOrder& order) {
  const std::string format = storage::ExportFormatOf(order.to, order.format);
  storage::CheckExportTarget(ResolveTarget(context, order), format, context.settings,
                             context.cancel);
  Request request;
  request.parameters = EncodeJson(
      ExportRequest{RequiredTexts{order.select}, order.exclude, format, order.escape_formulas});
  request.environment = context.environment.name;
  request.caller = context.caller;
  Response response = Invoke(instance, FindOperation(kExportsCreate.name), request, context.cancel);
  if (order.lock != nullptr) order.lock->Check();
  // Resolve the target again, since a symlink may have appeared during the export.
  storage::ReplaceExportTarget(response.download, ResolveTarget(context, order), format,
                               context.settings, context.cancel);
  response.body["path"] = order.to;
  return response.body;
}

}  // namespace lakana::api
