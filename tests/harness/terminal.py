"""A command on a pseudo-terminal of its own."""

import contextlib
import fcntl
import os
import select
import termios
import tty

from harness.live import wait_for
from harness.project import HANG_SECONDS


class Terminal:
    def __init__(self, project, *args, columns=100, env=None):
        self._master, slave = os.openpty()
        self._bytes = b""
        termios.tcsetwinsize(slave, (24, columns))
        self.process = project.start(
            *args,
            env={"TERM": "xterm"} | (env or {}),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    @property
    def text(self):
        return self._bytes.decode(errors="replace").replace("\r\n", "\n")

    def _read(self):
        assert select.select([self._master], [], [], HANG_SECONDS)[0], self.text
        with contextlib.suppress(OSError):  # That is how the other side's closing shows.
            more = os.read(self._master, 65536)
            self._bytes += more
            return bool(more)
        return False

    def expect(self, text, after=0):
        while text not in self.text[after:]:
            assert self._read(), self.text

    def type(self, keys):
        os.write(self._master, keys.encode())

    def type_at_line_editor(self, keys):
        """The editor shows its prompt before it takes over the terminal, and until then the
        terminal itself would act on a key such as Ctrl-D."""
        wait_for(lambda: not termios.tcgetattr(self._master)[tty.LFLAG] & termios.ICANON)
        self.type(keys)

    def finish(self, code=0):
        """Returns all that the command showed."""
        while self._read():
            pass
        assert self.process.wait() == code, self.text
        os.close(self._master)
        return self.text
