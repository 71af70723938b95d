/** What stands in for content that is missing, on its way or out of reach. */
import type { ComponentChildren } from "preact";
import type { Loaded } from "../api/live";
import type { Problem } from "../api/types";
import { Icon, type IconName } from "./icons";

interface EmptyProps {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function NeedsRight({ right, to }: { right: string; to: string }) {
  return (
    <Empty icon="lock" title={`You may not ${to}`}>
      <p>
        That requires the right <code>{right}</code>, which an admin can grant.
      </p>
    </Empty>
  );
}

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <output class="empty loading">
      <Icon name="spinner" />
      {label}…
    </output>
  );
}

/** Text in which backticks mark code. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]+)`/);
  return <>{parts.map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;
}

export function ProblemBox({ problem, plain }: { problem: Problem; plain?: boolean }) {
  const { message, hint, path, line, source, problems } = problem;
  if (problems?.length)
    return (
      <>
        {problems.map((each, i) => (
          <ProblemBox key={i} problem={each} />
        ))}
      </>
    );
  return (
    <div class="problem" role="alert">
      <Icon name="cross" />
      <div>
        {path && !plain && <div class="mono muted">{line ? `${path}:${line}` : path}</div>}
        <div class="message">
          <Prose text={message} />
        </div>
        {source && !plain && <pre>{source}</pre>}
        {hint && (
          <div class="muted">
            Hint: <Prose text={hint} />
          </div>
        )}
      </div>
    </div>
  );
}

export function Failed({ problem, retry }: { problem: Problem; retry: () => void }) {
  if (problem.type === "forbidden") {
    return (
      <Empty icon="lock" title="You may not see this">
        <p>
          <Prose text={problem.message} />
        </p>
        {problem.hint && (
          <p>
            Hint: <Prose text={problem.hint} />
          </p>
        )}
      </Empty>
    );
  }
  return (
    <div class="empty">
      <ProblemBox problem={problem} />
      <button type="button" class="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

interface ShowProps<T> {
  loaded: Loaded<T>;
  children: (data: T) => ComponentChildren;
}

/** What was loaded stays on show through an outage, but not through a refusal. */
export function Show<T>({ loaded: { data, problem, reload }, children }: ShowProps<T>) {
  if (data !== undefined) return <>{children(data)}</>;
  return problem ? <Failed problem={problem} retry={reload} /> : <Loading />;
}
