"""The way to the package index: its address, the proxy, and downloads that Cancel can stop."""

from __future__ import annotations

import configparser
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsFeedback, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QEventLoop, QTimer, QUrl
from qgis.PyQt.QtNetwork import (
    QNetworkAccessManager,
    QNetworkProxy,
    QNetworkProxyFactory,
    QNetworkProxyQuery,
    QNetworkReply,
    QNetworkRequest,
    QSslCertificate,
)

from .child import Cancelled

_PYPI = "https://pypi.org/simple"
_PYTHONS = "https://github.com/astral-sh/python-build-standalone"  # where uv gets them
_PATIENCE = 60_000  # milliseconds without a byte
_Kind = QNetworkProxy.ProxyType
_SCHEMES = {_Kind.HttpProxy: "http", _Kind.HttpCachingProxy: "http", _Kind.Socks5Proxy: "socks5h"}


class Network:
    """Make it on the main thread, where QGIS can ask for its master password."""

    def __init__(self) -> None:
        self.index = (
            os.environ.get("UV_DEFAULT_INDEX")
            or os.environ.get("UV_INDEX_URL")
            or _pip_setting("index-url")
            or _PYPI
        )
        self._certificates = _pip_setting("cert")
        QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
        self._to_index = _proxy_to(self.index)
        self._to_pythons = _proxy_to(os.environ.get("UV_PYTHON_INSTALL_MIRROR") or _PYTHONS)

    @property
    def has_proxy(self) -> bool:
        return self._to_index is not None

    def variables(self, *, for_python: bool = False) -> dict[str, str]:
        """Tell uv the way. Unlike options, variables show their logins in no log."""
        found = {"UV_DEFAULT_INDEX": self.index, "UV_SYSTEM_CERTS": "1"}
        if self._certificates:
            found["SSL_CERT_FILE"] = self._certificates
        if proxy := self._to_pythons if for_python else self._to_index:
            user, password = (quote(text, safe="") for text in (proxy.user(), proxy.password()))
            login = f"{user}:{password}@" if user else ""
            address = f"{_SCHEMES[proxy.type()]}://{login}{proxy.hostName()}:{proxy.port() or 80}"
            found.update(HTTPS_PROXY=address, HTTP_PROXY=address)
        return found

    def get(self, address: str, feedback: QgsFeedback) -> bytes:
        request, manager = QNetworkRequest(QUrl(address)), QNetworkAccessManager()
        request.setRawHeader(b"Accept", b"text/html, */*;q=0.1")
        request.setAttribute(
            QNetworkRequest.Attribute.RedirectPolicyAttribute,
            QNetworkRequest.RedirectPolicy.NoLessSafeRedirectPolicy,
        )
        if self._certificates:
            tls = request.sslConfiguration()
            tls.setCaCertificates(
                tls.caCertificates() + QSslCertificate.fromPath(self._certificates)
            )
            request.setSslConfiguration(tls)
        manager.setProxy(self._to_index or QNetworkProxy(_Kind.NoProxy))
        reply, loop = manager.get(request), QEventLoop()
        silence, clock = QTimer(), QTimer()
        silence.timeout.connect(reply.abort)
        reply.downloadProgress.connect(lambda *_: silence.start(_PATIENCE))
        clock.timeout.connect(lambda: reply.abort() if feedback.isCanceled() else None)
        reply.finished.connect(loop.quit)
        silence.start(_PATIENCE)
        clock.start(100)
        if not reply.isFinished():
            loop.exec()
        silence.stop()
        clock.stop()
        if feedback.isCanceled():
            raise Cancelled
        if reply.error() != QNetworkReply.NetworkError.NoError:
            raise Unreachable(reply)
        return bytes(reply.readAll())


class Unreachable(Exception):
    """Its text has uv's words for the same cause, so that one explanation serves both."""

    def __init__(self, reply: QNetworkReply) -> None:
        errors, cause = QNetworkReply.NetworkError, "error sending request"
        if reply.error() == errors.SslHandshakeFailedError:
            cause = "invalid peer certificate"
        super().__init__(
            f"{cause} ({reply.errorString().replace(reply.url().userInfo() + '@', '')})"
        )


def _proxy_to(address: str) -> QNetworkProxy | None:
    """Ask QGIS, which knows its exceptions and stored logins, and else the system."""
    query = QNetworkProxyQuery(QUrl(address))
    proxies = QgsNetworkAccessManager.instance().proxyFactory().queryProxy(query)
    proxies += QNetworkProxyFactory.systemProxyForQuery(query)
    return next((QNetworkProxy(p) for p in proxies if p.type() in _SCHEMES and p.hostName()), None)


def _pip_setting(name: str) -> str | None:
    """A firm's mirror is set up for pip, whose settings uv does not read."""
    variables, user = os.environ, Path.home()
    folders: list[str | Path] = [
        "/etc/xdg/pip", "/etc", Path(variables.get("PROGRAMDATA", user), "pip"), user / ".pip",
        user / "pip", user / "Library/Application Support/pip",
        Path(variables.get("XDG_CONFIG_HOME", user / ".config"), "pip"),
        Path(variables.get("APPDATA", user), "pip"),
    ]  # fmt: skip
    files = [Path(folder, f"pip.{end}") for folder in folders for end in ("conf", "ini")]
    named, settings = variables.get("PIP_CONFIG_FILE", ""), configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        settings.read([] if named == os.devnull else [*files, named], "utf-8-sig")
    stored = (settings.get(section, name, fallback=None) for section in ("install", "global"))
    return variables.get(f"PIP_{name.upper().replace('-', '_')}") or next(
        filter(None, stored), None
    )
