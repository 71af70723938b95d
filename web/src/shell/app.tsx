/** Who is signed in. When that changes, all that the last session loaded goes at once. */
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { call, type Ending, onSessionChange, problemOf, signIn, signInMethod } from "../api/client";
import { useOnce } from "../api/live";
import { usePulse } from "../api/pulse";
import type { Identity, SignInMethod } from "../api/types";
import { claimDrafts, forgetDrafts } from "../query/drafts";
import { Empty, Failed, Loading, Show } from "../ui/states";
import { Frame } from "./frame";
import { amend, claimHistory, currentRoute, go, href, useRoute } from "./router";
import { SignIn, SignOutButton } from "./sign-in";
import type { Visitor } from "./workspace";

const LAST_ENVIRONMENT = "lakana-environment";

type Entry = { visitor: Visitor } | { method: SignInMethod };

async function enter(hasEnded: boolean, signal: AbortSignal): Promise<Entry> {
  const method = await signInMethod();
  if (hasEnded) return { method };
  try {
    const me = await call<Identity>("whoami", { signal });
    signal.throwIfAborted();
    claimDrafts(me.id);
    claimHistory(me.id);
    return { visitor: { me, isLocal: method === "link" } };
  } catch (error) {
    if (problemOf(error).type === "unauthenticated") return { method };
    throw error;
  }
}

function SignedIn({ visitor }: { visitor: Visitor }) {
  const route = useRoute();
  const [env] = route.parts;
  const heard = usePulse(env);
  const { pulse, problem } = heard;
  const names = pulse?.environments.map(({ name }) => name) ?? [];
  const first = [
    localStorage.getItem(LAST_ENVIRONMENT),
    visitor.isLocal ? "dev" : "prod",
    names[0],
  ];
  const usual = first.find((name) => name && names.includes(name));
  useEffect(() => {
    if (env) localStorage.setItem(LAST_ENVIRONMENT, env);
    else if (usual) go(href([usual, "graph"]), true);
  }, [env, usual]);
  if (problem && (!pulse || problem.type === "unauthenticated"))
    return <Failed problem={problem} retry={() => location.reload()} />;
  if (!pulse) return <Loading />;
  if (!usual) {
    return (
      <Empty icon="lock" title={`${visitor.me.name} has no access yet`}>
        <p>
          An admin can give you some with <code>lakana grant create</code>.
        </p>
        <SignOutButton />
      </Empty>
    );
  }
  if (!env) return null;
  // A change of the visitor's rights or policies changes the key, which forgets all that was loaded.
  const key = JSON.stringify([env, heard.env, pulse.revisions?.access]);
  return <Frame key={key} visitor={visitor} env={env} route={route} pulse={pulse} heard={heard} />;
}

/** Signs in with the address's link, which may also be pasted into a tab that is already open. */
function useLink(): { isBusy: boolean; refusal?: unknown } {
  const [state, setState] = useState<{ isBusy: boolean; refusal?: unknown }>({
    isBusy: currentRoute().query.has("link"),
  });
  useLayoutEffect(() => {
    const follow = () => {
      const link = currentRoute().query.get("link");
      if (link === null) return;
      amend({ link: null });
      setState({ isBusy: true });
      signIn(link).then(
        () => setState({ isBusy: false }),
        (refusal) => setState({ isBusy: false, refusal }),
      );
    };
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return state;
}

export function App() {
  const [session, setSession] = useState<{ ending?: Ending }>({});
  useLayoutEffect(() => {
    onSessionChange((ending) => {
      claimHistory(undefined);
      setSession({ ending });
      if (!ending?.isSignOut) return;
      forgetDrafts();
      go("#/");
    });
  }, []);
  const { isBusy, refusal } = useLink();
  const hasEnded = session.ending !== undefined;
  const entry = useOnce(!isBusy && ((signal) => enter(hasEnded, signal)), [session]);
  return (
    <div class="app">
      <Show loaded={entry}>
        {(found) =>
          "visitor" in found ? (
            <SignedIn visitor={found.visitor} />
          ) : (
            <SignIn method={found.method} reason={session.ending?.reason} refusal={refusal} />
          )
        }
      </Show>
    </div>
  );
}
