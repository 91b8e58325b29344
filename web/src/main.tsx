import { render } from "preact";
import { useEffect } from "preact/hooks";

import { call, isSignOutUnconfirmed, keepToken, token } from "./api";
import { useAction } from "./live";
import { Empty, Notice } from "./parts/basics";
import { place, replaceAddress } from "./place";
import { Shell } from "./shell";

function Console() {
  const [section, code] = place.use().segments;
  const isSignedIn = token.use() !== null;
  const mayLiveOn = isSignOutUnconfirmed.use();
  const { isBusy, failure, run } = useAction();
  useEffect(() => {
    if (section !== "signin") return;
    replaceAddress("#/");
    run(async () =>
      keepToken((await call<{ token: string }>("/console/session", { method: "POST", body: { code } })).token),
    );
  }, [section, code]);
  if (section === "signin" || isBusy) return null;
  if (isSignedIn) return <Shell />;
  return (
    <main class="alone">
      <img src="icon.svg" alt="" />
      <Empty title="Sign in to Drover" command="drover console">
        Run this, and open the link that it prints.
      </Empty>
      <Notice tone="passing">
        {mayLiveOn &&
          "This browser has forgotten its token. The server has not confirmed that it is revoked, so it may last there for up to 12 hours."}
      </Notice>
      <Notice tone="bad">{failure}</Notice>
    </main>
  );
}

render(<Console />, document.body);
