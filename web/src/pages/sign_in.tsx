import { call, isSignOutUnconfirmed, keepToken } from "../api";
import { useAction, useLive } from "../live";
import { Empty, Notice } from "../parts/basics";
import { replaceAddress } from "../place";

// Only the tab that began a sign-in has this, so no link from elsewhere can sign the browser in as somebody else.
const BEGUN = "drover-sign-in";

interface Begun {
  handle: string;
  hash: string;
}

async function goToProvider(): Promise<void> {
  const body = { redirectUri: location.origin + "/console/" };
  const { handle, url } = await call<{ handle: string; url: string }>("/oidc/browser", { method: "POST", body });
  sessionStorage.setItem(BEGUN, JSON.stringify({ handle, hash: location.hash } satisfies Begun));
  location.assign(url);
}

/** Whether the identity provider has just sent the browser back. */
export function isBackFromProvider(): boolean {
  return new URLSearchParams(location.search).has("state");
}

export async function finishWithProvider(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  const begun = JSON.parse(sessionStorage.getItem(BEGUN) ?? "null") as Begun | null;
  sessionStorage.removeItem(BEGUN);
  replaceAddress(location.pathname + (begun?.hash ?? ""));
  if (!begun) throw new Error("This sign-in was not begun in this tab. Begin again.");
  if (answer.has("error"))
    throw new Error(`The identity provider refused: ${answer.get("error_description") ?? answer.get("error")}`);
  const body = { handle: begun.handle, code: answer.get("code"), state: answer.get("state") };
  keepToken((await call<{ token: string }>("/oidc/browser/session", { method: "POST", body })).token);
}

export async function finishWithLink(code: string | undefined): Promise<void> {
  replaceAddress("#/");
  keepToken((await call<{ token: string }>("/console/session", { method: "POST", body: { code } })).token);
}

export function SignInPage({ failure }: { failure: string }) {
  const mayLiveOn = isSignOutUnconfirmed.use();
  const issuer = useLive<{ issuer?: string }>("/oidc", 10_000).value?.issuer;
  const leaving = useAction();
  return (
    <main class="alone">
      <img src="icon.svg" alt="" />
      <Empty title="Sign in to Drover" command="drover console">
        {issuer && (
          <button class="primary" aria-disabled={leaving.isBusy} onClick={() => leaving.run(goToProvider)}>
            Sign in with {new URL(issuer).host}
          </button>
        )}
        {issuer ? "Or run" : "Run"} this, and open the link that it prints.
      </Empty>
      <Notice tone="passing">
        {mayLiveOn &&
          "This browser has forgotten its token. The server has not confirmed that it is revoked, so it may last there for up to 12 hours."}
      </Notice>
      <Notice tone="bad">{leaving.failure || failure}</Notice>
    </main>
  );
}
