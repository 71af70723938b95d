// A PID namespace for a task: its /proc shows only its own processes, and it can signal no other.
// For a single-threaded process alone.
#pragma once

namespace lakana::python {

// Whether the kernel, and any container around us, allows all that follows. Tries it in a fork.
bool CanHideProcesses();

// Makes this process's later children the only ones in a new namespace, beside a child that holds
// it open. They all die with that child, or with this process. Returns false with errno set.
bool OpenProcessSpace();

// For such a child: gives it a /proc of the new namespace. Returns false with errno set.
bool MountOwnProc();

}  // namespace lakana::python
