#include "sources/parallel.h"

#include "base/settings.h"
#include "platform/parallel.h"

namespace lakana::sources {

size_t ThreadsOf(const query::Context& context) {
  return context.settings.threads > 0 ? context.settings.threads : UsableCores();
}

void ForEachInParallel(const query::Context& context, size_t count,
                       const std::function<void(size_t)>& work) {
  ParallelFor(count, ThreadsOf(context), [&](size_t index) {
    context.cancel.Check();
    work(index);
  });
}

}  // namespace lakana::sources
