import { useState } from "preact/hooks";
import { problemOf, signIn, signOut } from "../api/client";
import type { SignInMethod } from "../api/types";
import { Icon } from "../ui/icons";
import { ProblemBox, Prose } from "../ui/states";
import logo from "./logo.svg";

interface Props {
  method: SignInMethod;
  /** Why the last session ended. */
  reason?: string;
  refusal?: unknown;
}

export function SignIn({ method, reason, refusal }: Props) {
  const [token, setToken] = useState("");
  const [failure, setFailure] = useState<unknown>();
  const error = failure ?? refusal;
  const submit = (event: Event) => {
    event.preventDefault();
    signIn(token).catch(setFailure);
  };
  return (
    <main class="sign-in">
      <form class="box" onSubmit={submit}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Lakana</h1>
        {reason && !error && (
          <output class="verdict idle">
            <Prose text={reason} />
          </output>
        )}
        {method === "link" ? (
          <p class="muted">
            Open the link that <code>lakana ui</code> prints. Each link works once.
          </p>
        ) : (
          <>
            <label for="token">Token</label>
            <input
              id="token"
              type="password"
              placeholder="lakana_pat_…"
              autocomplete="current-password"
              required
              value={token}
              onInput={(event) => setToken(event.currentTarget.value)}
            />
            <button type="submit" class="button primary">
              Sign in
            </button>
            <p class="muted">
              An admin makes one for you with <code>lakana token issue</code>.
            </p>
          </>
        )}
        {error ? <ProblemBox problem={problemOf(error)} /> : null}
      </form>
    </main>
  );
}

export function SignOutButton() {
  return (
    <button
      type="button"
      class="button quiet"
      aria-label="Sign out"
      title="Sign out"
      onClick={signOut}
    >
      <Icon name="exit" />
    </button>
  );
}
