"""The web page's files."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    paths = Path(__file__).with_name("static").iterdir()
    return {
        p.name: (p.read_bytes(), _MEDIA_TYPES[p.suffix]) for p in paths if p.suffix in _MEDIA_TYPES
    }


@router.get("/")
async def page(request: Request) -> Response:
    # With the prefix spelled out, the page also works at an address with no final slash.
    static = f'="{request.scope["root_path"]}/static/'.encode()
    html = _files()["index.html"][0].replace(b'="static/', static)
    return Response(html, headers=_HEADERS, media_type="text/html")


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    content, media_type = _files()[name]
    return Response(content, headers=_HEADERS, media_type=media_type)
