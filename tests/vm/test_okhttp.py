"""Pure methods of a real OkHttp build, with Debian's Kotlin library and Okio behind it."""

import functools
import importlib
import sys
from pathlib import Path

import pytest
from dalvik import archive
from dexer import CACHE, jars_to_dex
from tools import unstack, write

CHECKS = Path(__file__).resolve().parents[3] / "shared/checks"
pytestmark = pytest.mark.skipif(not CHECKS.is_dir(), reason="the shared samples are not here")

TEXT = "Ljava/lang/String;"
RESULTS = [
    ("HttpUrl.parse", ["HTTPS://Example.COM:443/a b/./x/../é?q=ü#f"], "https://example.com/a%20b/%C3%A9?q=%C3%BC#f"),
    ("HttpUrl.parse", ["http://user:p@ss@10.0.0.1:8080"], "http://user:p%40ss@10.0.0.1:8080/"),
    ("HttpUrl.parse", ["ftp://example.com"], "null"),
    (f"HttpUrl.percentDecode$okhttp({TEXT}Z)", ["a+%E4%B8%AD", "true"], "a 中"),
    ("HttpUrl.queryStringToNamesAndValues$okhttp", ["a=1&b&c=="], "[a, 1, b, null, c, =]"),
    ("MediaType.get", ['text/plain; charset="utf-8"'], 'text/plain; charset="utf-8"'),
    ("MediaType.parse", ["text/plain; charset=a; charset=b"], "null"),
    (f"Headers.of([{TEXT})", ["[Accept,text/html,Age,3]"], "Accept: text/html\nAge: 3\n"),
    ("CipherSuite.forJavaName", ["TLS_RSA_WITH_NULL_MD5"], "SSL_RSA_WITH_NULL_MD5"),
    ("Protocol.valueOf", ["HTTP_2"], "h2"),
    ("TlsVersion.forJavaName", ["TLSv1.2"], "TLS_1_2"),
    ("internal.Util.verifyAsIpAddress", ["::1"], "true"),
    ("internal.Util.inet6AddressToAscii", ["20010db8" + "00" * 11 + "01"], "2001:db8::1"),
    ("internal.http.HttpHeaders.parseSeconds", ["99999999999", "-1"], "2147483647"),
    ("internal.http.StatusLine.parse", ["ICY 200 OK"], "HTTP/1.0 200 OK"),
    ("internal.http2.ErrorCode.fromHttp2", ["8"], "CANCEL"),
    ("internal.ws.WebSocketProtocol.closeCodeExceptionMessage", ["1005"], "Code 1005 is reserved and may not be used."),
]
EXCEPTIONS = [
    ("internal.http.StatusLine.parse", ["HTTP/1.1 2x0"], "java.net.ProtocolException: Unexpected status line"),
    (f"Headers.of([{TEXT})", ["[é,1]"], "Unexpected char 0xe9 at 0 in header name: é"),
    (f"HttpUrl.get({TEXT})", ["http://a:99999"], 'Invalid URL port: "99999"'),
    # Kotlin 1.3 counts frames as on the JVM, so on Android it names its own method.
    ("MediaType.get", ["null"], "null: method kotlin.jvm.internal.Intrinsics.checkParameterIsNotNull"),
]


@functools.cache
def app() -> Path:
    sys.path.append(str(CHECKS))
    from_debian = importlib.import_module("kit.samples").from_debian
    okhttp = from_debian("androguard", "usr/share/doc/androguard/examples/tests/okhttp.d8.038.dex")
    kotlin = from_debian("kotlin", "usr/share/java/kotlin-stdlib-1.3.31.jar")
    okio = from_debian("libokio-java", "usr/share/java/okio.jar")
    files = {"classes.dex": okhttp.read_bytes(), "classes2.dex": jars_to_dex([kotlin, okio]).read_bytes()}
    return write(CACHE / "okhttp.apk", archive(files))


@pytest.mark.parametrize(("method", "args", "expected"), RESULTS)
def test_results(method: str, args: list[str], expected: str) -> None:
    assert unstack("dex", "run", app(), f"okhttp3.{method}", "--", *args).out == expected + "\n"


@pytest.mark.parametrize(("method", "args", "expected"), EXCEPTIONS)
def test_exceptions(method: str, args: list[str], expected: str) -> None:
    assert expected in unstack("dex", "run", app(), f"okhttp3.{method}", "--", *args, status=1).err
