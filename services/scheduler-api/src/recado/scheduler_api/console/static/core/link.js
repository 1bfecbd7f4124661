// Takes a sign-in link, /#token=<jwt>&ticket=<id>. The token is kept for this tab only.

export const TOKEN_KEY = "recado.token";

function takeLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("token")) return false;
  const ticket = link.get("ticket");
  const place = ticket ? `/scheduled?${new URLSearchParams({ ticket })}` : location.pathname + location.search;
  history.replaceState(null, "", place);
  sessionStorage.setItem(TOKEN_KEY, link.get("token"));
  return true;
}

takeLink();
// A link opened over a running console may be another user's, so the page starts afresh.
addEventListener("hashchange", () => takeLink() && location.reload());
