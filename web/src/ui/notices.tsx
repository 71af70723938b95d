/** What came of an action, in a corner of the page. A problem stays until it is closed. */
import type { ComponentChildren } from "preact";
import { type Dispatch, type StateUpdater, useEffect, useState } from "preact/hooks";
import { problemOf } from "../api/client";
import { beatNow } from "../api/pulse";
import { Icon, type IconName } from "./icons";
import { ProblemBox } from "./states";

interface Notice {
  content: ComponentChildren;
  stays?: boolean;
}

let show: Dispatch<StateUpdater<Notice | null>> = () => undefined;

/** Returns a function that takes the notice away, if it still shows. */
export function notify(content: ComponentChildren, stays = false): () => void {
  const notice = { content, stays };
  show(notice);
  return () => show((shown) => (shown === notice ? null : shown));
}

export function Notices() {
  const [notice, setNotice] = useState<Notice | null>(null);
  show = setNotice;
  useEffect(() => {
    if (!notice || notice.stays) return;
    const timer = setTimeout(() => setNotice(null), 6000);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notices" aria-live="polite">
      {notice && (
        <div class="notice">
          <div class="stack">{notice.content}</div>
          <button
            type="button"
            class="button quiet"
            aria-label="Dismiss"
            onClick={() => setNotice(null)}
          >
            <Icon name="close" />
          </button>
        </div>
      )}
    </div>
  );
}

interface ActionProps {
  icon: IconName;
  act: () => Promise<unknown>;
  primary?: boolean;
  title?: string;
  /** Disables the button. It stays in reach of the keyboard, and a press gives this reason. */
  whyNot?: string;
  children: ComponentChildren;
}

/** The second click of a double click would hit whichever button the first one brought up. */
export function isRepeat(click: MouseEvent): boolean {
  return click.detail > 1;
}

/** A button that waits for its work, and reports a failure. */
export function Action({ icon, act, primary, title, whyNot, children }: ActionProps) {
  const [isBusy, setBusy] = useState(false);
  const start = (click: MouseEvent) => {
    if (isBusy || isRepeat(click)) return;
    if (whyNot) return notify(<p>{whyNot}</p>);
    setBusy(true);
    show(null);
    act()
      .catch((error) => notify(<ProblemBox problem={problemOf(error)} />, true))
      .finally(() => {
        setBusy(false);
        beatNow();
      });
  };
  return (
    <button
      type="button"
      class={primary && !whyNot ? "button primary" : "button"}
      title={whyNot ?? title}
      aria-disabled={whyNot !== undefined}
      aria-busy={isBusy}
      onClick={start}
    >
      <Icon name={isBusy ? "spinner" : icon} />
      {children}
    </button>
  );
}
