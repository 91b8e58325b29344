import { render } from "preact";
import { useEffect } from "preact/hooks";

import { token } from "./api";
import { useAction } from "./live";
import { finishWithLink, finishWithProvider, isBackFromProvider, SignInPage } from "./pages/sign_in";
import { place } from "./place";
import { Shell } from "./shell";

function Console() {
  const [section, code] = place.use().segments;
  const isSignedIn = token.use() !== null;
  const { isBusy, failure, run } = useAction();
  useEffect(() => {
    if (isBackFromProvider()) run(finishWithProvider);
    else if (section === "signin") run(() => finishWithLink(code));
  }, [section, code]);
  if (section === "signin" || isBackFromProvider() || isBusy) return null;
  return isSignedIn ? <Shell /> : <SignInPage failure={failure} />;
}

render(<Console />, document.body);
