"""A random history: each step changes something, and then runs the project."""

import random
from collections import Counter
from dataclasses import dataclass

from harness.upkeep import NO_GRACE, ONLY_CURRENT
from refresh.inputs import Files, Foreign, Loaded, Merged, Seed
from refresh.traps import TRAPS
from refresh.world import BUILDER, World

# Each input's kind, and how many rows it starts with.
INPUTS = {
    "raw.facts": (Loaded, 20),
    "raw.few": (Loaded, 5),
    "raw.files": (Files, 18),
    "raw.merged": (Merged, 14),
    "ref.seed": (Seed, 6),
    "ext.foreign": (Foreign, 14),
}
BUILT_INPUTS = ["raw.files", "raw.merged", "ref.seed"]
ROWS_THAT_END = 20_000  # A history ends early once joins of joins have grown a table this large.
FILTERS = ["k <> 1", "u < 7", "s IS NOT NULL"]
MASKS = [("k", "k // 2"), ("u", "u + 1"), ("s", "left(s, 1) || '*'"), ("k", "NULL::INT")]


@dataclass(frozen=True)
class Policy:
    command: str
    id: str
    table: str
    column: str
    sql: str


class History:
    def __init__(self, project, seed):
        self.seed, self.rng = seed, random.Random(seed)
        self.world = World(project, self.rng)
        self.assets = self.world.assets
        self.inputs = {name: kind(self.world, name) for name, (kind, _) in INPUTS.items()}
        self.log, self.step = [], 0
        self.events = Counter()
        # A table that was built before a policy inherits it, which the oracle doesn't know. So
        # until all have been built again, no run reads a table without building it first.
        self.may_inherit = False
        self.before_clone = None
        self.rare_changes = []
        self.is_calm = (
            seed % 3 == 2
        )  # Refreshes then build on many others, and small files pile up.

    def play(self):
        """Fails at the first step that leaves anything wrong."""
        self.note("Step 0")
        for name, (_, count) in INPUTS.items():
            self.inputs[name].create(count)
        self.world.run()
        self.world.update_oracle()
        traps = self.rng.sample(range(len(TRAPS)), 15 if self.seed % 4 else len(TRAPS))
        self.assets.generate(self.world.oracle, list(INPUTS), traps)
        self.judge(self.world.run(), self.assets)
        for step in range(1, 12 + self.seed % 3 * 6 + 1):
            self.step = step
            self.note(f"Step {step}")
            self.world.rows.today += self.rng.random() < 0.3
            self.change()
            self.run()
            if max(table.rows.num_rows for table in self.world.settled.values()) > ROWS_THAT_END:
                break
        assert not self.world.fallbacks, "\n".join(self.world.fallbacks.values())

    def note(self, text, event=None):
        self.log.append(f"  {text}" if event else text)
        self.events[event] += bool(event)

    def rare_change(self):
        """Each comes up before any comes again, so that a short history has them all."""
        if not self.rare_changes:
            self.rare_changes = [
                *[self.change_schema, self.edit, self.change_policy, self.restore] * 2,
                *[self.change_variable, self.compact, self.expire, self.write_by_hand],
                self.clone_or_promote,
            ]
            self.rng.shuffle(self.rare_changes)
        return self.rare_changes.pop()

    def change(self):
        only_growth = self.rng.random() < (0.8 if self.is_calm else 0.45)
        count = self.rng.choice([0] * 7 + [1] if self.is_calm else [0, 1, 1, 2])
        changes = [self.rare_change() for _ in range(count)]
        if self.before_clone and self.rng.random() < 0.5:
            changes.append(self.clone_or_promote)
        for name in self.rng.sample(list(INPUTS), self.rng.choice([1, 3, 4, 5, 6, 6])):
            for _ in range(self.rng.choice([1, 1, 1, 1, 1, 2])):
                how = "grow" if only_growth or self.rng.random() < 0.4 else "change"
                changes.append(lambda name=name, how=how: self.change_input(name, how))
        self.rng.shuffle(changes)
        for change in changes:
            change()

    def change_input(self, name, how):
        if name != "ext.foreign" or not self.before_clone:
            self.note(f"{name} {getattr(self.inputs[name], how)()}", how)

    def change_schema(self):
        self.change_input(self.rng.choice(list(INPUTS)), "change_schema")

    def edit(self):
        for _ in range(3):
            self.note(self.assets.edit(), "edit")

    def change_variable(self):
        name = self.rng.choice(["low", "bump"])
        setattr(self.assets, name, self.rng.randrange(4))
        self.note(f"{name} is {getattr(self.assets, name)}", "variable")

    def change_policy(self):
        world = self.world
        if self.before_clone:
            return
        if world.policies:
            policy = world.policies.pop()
            world.lakana(policy.command, "revoke", policy.id, "--yes")
            self.note(f"revoked {policy}", "policy")
            if self.rng.random() < 0.7:
                return
        table = self.rng.choice(["raw.facts", "raw.few", "ref.seed"])
        column, sql = self.rng.choice([("", sql) for sql in FILTERS] + MASKS)
        command = "column-mask" if column else "row-filter"
        target = [table, column] if column else [table]
        made = world.lakana(command, "create", *target, "--principal", BUILDER, "--expression", sql)
        world.policies.append(Policy(command, made.json()["id"], table, column, sql))
        self.may_inherit = True
        self.note(f"created {world.policies[-1]}", "policy")

    def compact(self):
        self.world.lakana("table", "maintain")
        self.note("compacted all", "compaction")

    def expire(self):
        table = self.rng.choice([[], [self.rng.choice(list(INPUTS))]])
        self.world.lakana("table", "maintain", *table, *ONLY_CURRENT, env=NO_GRACE)
        self.note(f"compacted and expired {table or 'all'}", "expiry")

    def built_tables(self, count):
        return self.rng.sample(
            [name for name in self.assets if name in self.world.listing()], count
        )

    def restore(self):
        world = self.world
        names = (
            self.built_tables(4) if self.rng.random() < 0.5 else self.rng.sample(list(INPUTS), 2)
        )
        for name in names:
            snapshots = list(world.table(name).snapshots)[-4:]
            back = self.rng.randrange(len(snapshots))
            if snapshots[-1 - back] != world.table(name).snapshot_id:
                world.lakana("table", "restore", name, "--snapshot", snapshots[-1 - back])
                self.touched(name)
                self.note(f"restored {name} by {back} snapshots", "restore")

    def write_by_hand(self):
        for name in self.built_tables(2):
            mode = self.rng.choice(["append", "replace"])
            self.world.lakana("sql", f"FROM {name} LIMIT 1", "--into", name, "--mode", mode)
            self.touched(name)
            self.note(f"{mode} of one of its own rows to {name}", "write by hand")

    def touched(self, name):
        self.world.settled.pop(name, None)
        self.may_inherit |= bool(self.world.policies)

    def clone_or_promote(self):
        world, project = self.world, self.world.project
        if not self.before_clone:
            project.lakana("env", "create", "trial", "--from", "dev")
            self.before_clone = dict(world.views), dict(world.settled)
            world.environment = "trial"
            self.note("cloned dev, and went on in the clone", "clone")
        else:
            promote = ("env", "promote", "trial", "dev", "--yes", "--as", BUILDER)
            result = project.lakana(*promote, code=None) if self.rng.random() < 0.8 else None
            assert not result or result.code in (0, 7), result.err
            if result and result.code == 0:
                self.note("promoted the clone", "promotion")
            else:
                world.views, world.settled = self.before_clone
                self.may_inherit |= bool(world.policies)
                self.note(f"left the clone. {result.err if result else ''}", "clone left")
            project.lakana("env", "delete", "trial", "--yes")
            world.environment, self.before_clone = "dev", None
        world.forget()

    def run(self):
        rng, selected, options = self.rng, list(self.assets), []
        if rng.random() < 0.15 and not self.may_inherit:
            selected = rng.sample(selected, len(selected) // 2)
            for name in selected + rng.sample(BUILT_INPUTS, 2):
                options += ["--select", name]
            self.events["partial run"] += 1
        flags = [flag for flag in ("--atomic", "--stale") if rng.random() < 0.15]
        self.events.update(flags)
        how = rng.choices(["embedded run", "run on the server", "killed run"], [8, 3, 1])[0]
        self.note(f"{how} {' '.join(flags + options[1::2])}", how)
        if how == "killed run":
            record = self.world.killed_run(*flags, *options)
        else:
            record = self.world.run(*flags, *options, on_server=how == "run on the server")
        self.judge(record, selected, how == "killed run")
        self.may_inherit &= record["state"] != "succeeded"
        for task in record["tasks"]:
            if any(check["state"] == "blocked" for check in task["checks"]):
                stays = rng.random() < 0.25
                self.note(f"{task['asset']} was blocked; its check stays: {stays}", "blocked task")
                if not stays:
                    self.assets[task["asset"]].checks = []

    def judge(self, record, selected, was_killed=False):
        world = self.world
        faults = world.judge(record, selected, self.step, was_killed)
        assert not faults, "\n\n".join([*faults, *world.fallbacks.values()])
