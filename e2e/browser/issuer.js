// A real OpenID provider on loopback. Only its login page is ours, because the package's own loads a font from the web.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const GROUPS = { ada: ["platform"], tom: ["shop-team"], bea: ["blue-team"], nell: [] };
const SCOPE = "openid offline_access profile email groups";

/** Returns what belongs under `oauth2` in the UI's configuration. */
export async function startIssuer(t, callback) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  // Another name than the UI's makes it another site, as a real provider is.
  const issuerURL = `http://localhost:${server.address().port}`;
  const client = { client_id: "flux", client_secret: "made-up", redirect_uris: [callback] };
  const provider = new Provider(issuerURL, {
    clients: [{ ...client, grant_types: ["authorization_code", "refresh_token"] }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["made-up"] },
    claims: { profile: ["name"], email: ["email", "email_verified"], groups: ["groups"] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    ttl: Object.fromEntries(["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((name) => [name, 600])),
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({ sub: name, name, email: `${name}@example.com`, email_verified: true, groups: GROUPS[name] }),
    }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(request.url, issuerURL);
    if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
    const accountId = url.searchParams.get("user");
    if (!accountId) {
      const form = '<link rel="icon" href="data:,"><form><input name="user" aria-label="User"><button>Sign in</button></form>';
      return response.setHeader("content-type", "text/html").end(form);
    }
    const grant = new provider.Grant({ accountId, clientId: client.client_id });
    grant.addOIDCScope(SCOPE);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  });
  return { provider: "OIDC", issuerURL, clientID: client.client_id, clientSecret: client.client_secret };
}
