/** The bar at the top, and the view that the address names. */
import { useEffect, useErrorBoundary, useMemo } from "preact/hooks";
import { problemOf } from "../api/client";
import { useSetback } from "../api/live";
import { beatNow, type Heard } from "../api/pulse";
import type { Pulse } from "../api/types";
import { AssetView } from "../asset/view";
import { GraphView } from "../graph/view";
import { InstanceView } from "../instance/view";
import { JobsView } from "../jobs/list";
import { JobView } from "../jobs/view";
import { QueryView } from "../query/view";
import { RunsView } from "../runs/list";
import { RunView } from "../runs/view";
import { Search } from "../search/search";
import { Icon, type IconName } from "../ui/icons";
import { Notices } from "../ui/notices";
import { Empty, Failed, Loading, NeedsRight, Show } from "../ui/states";
import { Status } from "../ui/status";
import logo from "./logo.svg";
import { amend, go, href, type Route } from "./router";
import { SignOutButton } from "./sign-in";
import { toggleTheme } from "./theme";
import { useNewWorkspace, useWorkspace, type Visitor, WorkspaceContext } from "./workspace";

const SECTIONS: [view: string, title: string, icon: IconName][] = [
  ["graph", "Graph", "graph"],
  ["runs", "Runs", "timeline"],
  ["jobs", "Jobs", "clock"],
  ["query", "Query", "terminal"],
  ["instance", "Instance", "server"],
];

/** Says so while anything on the page may be out of date. */
function Connection({ heard: { problem, since } }: { heard: Heard }) {
  const setback = useSetback();
  const cause = problem ?? setback;
  if (!cause) return null;
  const time = since && ` since ${new Date(since).toLocaleTimeString()}`;
  return (
    <output title={`What you see may be out of date: ${cause.message}. The page keeps trying.`}>
      <Status state="lost" label={problem ? `No connection${time || ""}` : "Out of date"} pill />
    </output>
  );
}

function Bar({ route, heard }: { route: Route; heard: Heard }) {
  const { env, pulse, me, isLocal, may } = useWorkspace();
  const { environments, active_runs: activeRuns } = pulse;
  const [, view = "graph", ...rest] = route.parts;
  const section = view === "assets" ? "graph" : view;
  const sections = SECTIONS.filter(
    ([name]) => may("READ_ENVIRONMENT") || (name !== "runs" && name !== "jobs"),
  );
  const [active] = activeRuns;
  return (
    <header class="bar">
      <a class="brand" href={href([env, "graph"])}>
        <img src={logo} alt="" width={24} height={24} />
        <span>Lakana</span>
      </a>
      <select
        aria-label="Environment"
        value={env}
        onChange={({ currentTarget }) =>
          go(href([currentTarget.value, view, ...(view === "runs" ? [] : rest)]))
        }
      >
        {environments.some(({ name }) => name === env) || <option>{env}</option>}
        {environments.map((each) => (
          <option key={each.name} value={each.name}>
            {each.name}
            {each.protected && " (protected)"}
          </option>
        ))}
      </select>
      <nav aria-label="Views">
        {sections.map(([name, title, icon]) => (
          <a
            key={name}
            href={href([env, name])}
            aria-label={title}
            aria-current={name === section && "page"}
          >
            <Icon name={icon} />
            <span>{title}</span>
          </a>
        ))}
      </nav>
      <span class="spacer" />
      <Connection heard={heard} />
      {active && (
        <a href={href(activeRuns.length > 1 ? [env, "runs"] : [env, "runs", active])}>
          <Status state="running" label={`${activeRuns.length} running`} pill />
        </a>
      )}
      <button
        type="button"
        class="search-opener"
        aria-label="Search"
        onClick={() => amend({ search: "" })}
      >
        <Icon name="search" />
        <span>Search</span>
        <kbd>/</kbd>
      </button>
      <button
        type="button"
        class="button quiet"
        aria-label="Switch theme"
        title="Switch theme"
        onClick={toggleTheme}
      >
        <Icon name="contrast" />
      </button>
      {!isLocal && (
        <span class="who" title={me.name}>
          {me.name}
        </span>
      )}
      {!isLocal && <SignOutButton />}
    </header>
  );
}

function View({ route: { parts, query, entry } }: { route: Route }) {
  const [crash, recover] = useErrorBoundary((error) => console.error(error));
  const { may } = useWorkspace();
  const [, view = "graph", name, tab] = parts;
  if (crash) return <Failed problem={problemOf(crash)} retry={recover} />;
  if (view === "graph") return <GraphView query={query} />;
  if (view === "assets" && name) return <AssetView name={name} tab={tab} query={query} />;
  if (view === "query") return <QueryView query={query} entry={entry} />;
  if (view === "instance") return <InstanceView tab={name} query={query} />;
  if (view !== "runs" && view !== "jobs")
    return <Empty icon="search" title="There is no such page" />;
  if (!may("READ_ENVIRONMENT")) return <NeedsRight right="READ_ENVIRONMENT" to={`see ${view}`} />;
  if (view === "jobs") return name ? <JobView name={name} query={query} /> : <JobsView />;
  return name ? <RunView id={name} query={query} /> : <RunsView query={query} />;
}

interface Props {
  visitor: Visitor;
  env: string;
  route: Route;
  /** The last answer. Just after a switch, it is about another environment. */
  pulse: Pulse;
  heard: Heard;
}

export function Frame({ visitor, env, route, pulse, heard }: Props) {
  const isKnown = heard.env === env;
  const own = useMemo(
    () => (isKnown ? pulse : { ...pulse, revisions: null, active_runs: [], projects: [] }),
    [pulse],
  );
  const workspace = useNewWorkspace(visitor, env, own);
  const place = route.parts.slice(1, route.parts[1] === "instance" ? 2 : 3);
  useEffect(() => {
    document.title = `${place.at(-1) ?? "graph"} · ${env} · Lakana`;
    return () => {
      document.title = "Lakana";
    };
  }, [place.join()]);
  return (
    <WorkspaceContext.Provider value={workspace}>
      <Bar route={route} heard={heard} />
      <main>
        {own.revisions ? (
          <Show loaded={workspace.graph}>{() => <View key={place.join()} route={route} />}</Show>
        ) : isKnown ? (
          <Empty icon="lock" title="No such environment">
            <p>There is no {env}, or you have no right in it.</p>
          </Empty>
        ) : heard.problem ? (
          <Failed problem={heard.problem} retry={beatNow} />
        ) : (
          <Loading />
        )}
      </main>
      {own.revisions && <Search text={route.query.get("search")} />}
      <Notices />
    </WorkspaceContext.Provider>
  );
}
