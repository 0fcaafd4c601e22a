"""Who may send requests: nobody from another site, and only those who have the token."""

import hmac
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagmill.serving.errors import HttpError

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-frame-options", b"DENY"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]


class Guard:
    """Keeps other sites out. A browser lets any page send requests to this machine, so each is checked."""

    def __init__(self, app: ASGIApp, names: Collection[str], pages: Collection[str]) -> None:
        """`names` are what the server may be called besides an address; other sites may link to `pages`."""
        self._app, self._pages = app, pages
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = JSONResponse({"error": str(refusal)}, refusal.status)
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> HttpError | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        # DNS rebinding makes another site's own name lead here. It cannot do that with a bare address.
        if (name := _name_in(host)) is not None and name not in self._names:
            return HttpError(403, f"This server does not answer to the name {name!r}. Add it to serve.names.")
        is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"same-origin", b"none")
        is_link = scope["path"] in self._pages and headers.get(b"sec-fetch-dest") == b"document"
        if (is_foreign and not is_link) or origin not in (None, b"http://" + host, b"https://" + host):
            return HttpError(403, "Requests from other sites are refused.")
        # No form can send this type, and a script needs a CORS preflight, which is never granted.
        kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and kind != b"application/json":
            return HttpError(415, "Send JSON, with the header Content-Type: application/json.")
        return None


@lru_cache(64)
def _name_in(host: bytes) -> str | None:
    """The name in a Host header, or None where it has an IP address."""
    name = ""
    with suppress(ValueError):
        name = urlsplit(f"//{host.decode()}").hostname or ""
        ip_address(name)
        return None
    return name


NO_TOKEN = (
    "This needs the server's token. Open the address that `tagmill serve` printed, "
    "or send the header Authorization: Bearer TOKEN."
)
HEALTH = "/api/health"  # a load balancer has no token
_CHALLENGE = {"www-authenticate": "Bearer", "cache-control": "no-store"}


class Login:
    """Requires the token. As in Jupyter, it comes in a header, in the address or in a cookie."""

    def __init__(self, app: ASGIApp, token: str, pages: tuple[str, ...]) -> None:
        """Opening one of `pages` with the token in its address signs the browser in."""
        self._app, self._token, self._pages = app, token, pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._answer(HTTPConnection(scope)) if scope["type"] == "http" else self._app
        await app(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        if request.scope["path"] == HEALTH:
            return self._app
        is_page = request.scope["path"] in self._pages
        if self._is_token(request.query_params.get("token", "")):
            others = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
            if is_page:
                return self._sign_in(request, others)
            request.scope["query_string"] = others.encode()  # the API refuses fields that it does not know
            return self._app
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() in ("bearer", "token") and self._is_token(sent.strip()):
            return self._app
        if self._is_token(request.cookies.get(_cookie_name(request), "")):
            return self._app
        if is_page:
            return PlainTextResponse(NO_TOKEN, 401, _CHALLENGE)
        return JSONResponse({"error": NO_TOKEN}, 401, _CHALLENGE)

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(), self._token.encode())

    def _sign_in(self, request: HTTPConnection, query: str) -> Response:
        """Redirect to the address without the token, so that a copied link does not give it away."""
        address = request.scope["path"] + (f"?{query}" if query else "")
        response = RedirectResponse(address, 303, {"cache-control": "no-store"})
        # Lax, so that a link on another site still opens a page.
        response.set_cookie(_cookie_name(request), self._token, httponly=True, samesite="lax")
        return response


def _cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies among a host's ports. With one name, two servers would sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"tagmill-token-{port}" if port.isdecimal() else "tagmill-token"
