#include "python/attempts.h"

#include <gmock/gmock.h>

namespace lakana::python {
namespace {

using std::chrono::hours;

class Sweep : public ::testing::Test {
 protected:
  static fs::path Aged(const fs::path& path) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - hours(2));
    return path;
  }

  fs::path Folder(const std::string& name) const {
    fs::path path = parent.path() / name;
    fs::create_directories(path / "project");
    WriteFile(path / "project/file", "x");
    return path;
  }

  // Returns the warnings.
  std::string Run() {
    ::testing::internal::CaptureStderr();
    sweeper.Sweep();
    return ::testing::internal::GetCapturedStderr();
  }

  TempDir parent{fs::temp_directory_path()};
  AttemptSweeper sweeper{parent.path(), hours(1)};
};

TEST_F(Sweep, RemovesOnlyWhatIsOldAndUnlocked) {
  const fs::path old = Aged(Folder("attempt-00000001"));
  const fs::path young = Folder("attempt-00000002");
  const AttemptFolder running(parent.path());
  Aged(running.path());
  EXPECT_EQ(Run(), "");
  EXPECT_FALSE(fs::exists(old));
  EXPECT_TRUE(fs::exists(young));
  EXPECT_TRUE(fs::exists(running.path()));
}

TEST_F(Sweep, OpensAFolderThatItsTaskShut) {
  const fs::path shut = Aged(Folder("attempt-00000001"));
  fs::permissions(shut / "project", fs::perms::none);
  fs::permissions(shut, fs::perms::none);
  EXPECT_EQ(Run(), "");
  EXPECT_FALSE(fs::exists(shut));
}

TEST_F(Sweep, FollowsNoLinkAndNamesStrangersOnce) {
  const fs::path notes = Aged(Folder("attempt-notes"));
  const fs::path old = Folder("attempt-00000001");
  fs::create_directory_symlink(notes, old / "link");
  Aged(old);
  fs::create_directory_symlink(notes, parent.path() / "attempt-00000002");
  WriteFile(parent.path() / "attempt-00000003", "a file");
  Aged(parent.path() / "attempt-00000003");

  const std::string warnings = Run();
  for (const char* name : {"attempt-notes", "attempt-00000002", "attempt-00000003"}) {
    EXPECT_THAT(warnings, ::testing::HasSubstr(name));
    EXPECT_TRUE(fs::exists(parent.path() / name));
  }
  EXPECT_TRUE(fs::exists(notes / "project/file"));
  EXPECT_FALSE(fs::exists(old));
  EXPECT_EQ(Run(), "");
}

}  // namespace
}  // namespace lakana::python
