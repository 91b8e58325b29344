// Runs the certified OpenID Provider `oidc-provider` on loopback. Its argument is a folder with tls.crt, tls.key and
// settings.json. The settings' `people` and `forgery` are read anew for each request, so that a test can change them.

import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";

import * as jose from "jose";
import Provider from "oidc-provider";

const read = (name) => readFileSync(join(process.argv[2], name));
const settings = () => JSON.parse(read("settings.json"));
const { issuer, clients } = settings();

// Each start makes new keys, so a restart rotates them.
const keys = {};
for (const alg of ["RS256", "PS256", "ES256", "ES512", "EdDSA"]) {
  const { privateKey } = await jose.generateKeyPair(alg, { extractable: true });
  keys[alg] = { privateKey, kid: `${alg}-${process.pid}` };
}
const published = Object.entries(keys).map(async ([alg, { privateKey, kid }]) => ({
  ...(await jose.exportJWK(privateKey)),
  alg,
  kid,
}));

const provider = new Provider(issuer, {
  clients,
  jwks: { keys: await Promise.all(published) },
  cookies: { keys: [String(process.pid)] },
  features: { deviceFlow: { enabled: true } },
  pkce: { required: () => true },
  conformIdTokenClaims: !settings().claimsInIdToken,
  claims: {
    openid: ["sub"],
    profile: ["preferred_username", "uidNumber"],
    email: ["email", "email_verified"],
    groups: ["groups", "realm_access"],
  },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...settings().people[sub] }) }),
});

/** The ID token as a faulty or hostile provider might send it. */
async function forge(idToken, { claims = {}, alg = "RS256", signer = "own", kid }) {
  const payload = { ...jose.decodeJwt(idToken), ...claims };
  if (alg === "none") return new jose.UnsecuredJWT(payload).encode();
  const token = new jose.SignJWT(payload).setProtectedHeader({ alg, kid: kid ?? keys[alg]?.kid });
  if (alg === "HS256") return token.sign(Buffer.from(clients[0].client_secret));
  return token.sign(signer === "own" ? keys[alg].privateKey : (await jose.generateKeyPair(alg)).privateKey);
}

provider.use(async (context, next) => {
  await next();
  const { forgery } = settings();
  if (forgery && context.body?.id_token) context.body.id_token = await forge(context.body.id_token, forgery);
  // Without this, a client waits five seconds between its questions.
  if (context.body?.device_code) context.body.interval = 1;
});

const tls = { cert: read("tls.crt"), key: read("tls.key") };
createServer(tls, provider.callback()).listen(Number(new URL(issuer).port), "127.0.0.1");
