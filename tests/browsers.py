"""Real browsers for the tests of the pages. None of them can look up a host, update itself or report anything."""

import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

TOOLS = Path(sys.prefix) / "browser-tools"  # where .ci/install-browsers puts geckodriver and axe-core
PHONE = (360, 700)
DESK = (1280, 900)

_CHROMIUM_FLAGS = [
    *"headless no-first-run no-default-browser-check no-pings disable-gpu disable-quic disable-sync".split(),
    *"disable-background-networking disable-component-update disable-domain-reliability disable-breakpad".split(),
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "window-size={},{}".format(*DESK),
]
_FIREFOX_OFF = """
    app.normandy.enabled app.update.auto browser.newtabpage.enabled browser.region.update.enabled
    browser.safebrowsing.downloads.enabled browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    browser.search.update datareporting.healthreport.uploadEnabled datareporting.policy.dataSubmissionEnabled
    datareporting.usage.uploadEnabled dom.ipc.processPrelaunch.enabled dom.push.connection.enabled
    extensions.getAddons.cache.enabled extensions.systemAddon.update.enabled extensions.update.enabled
    media.gmp-manager.updateEnabled network.captive-portal-service.enabled network.connectivity-service.enabled
    toolkit.telemetry.enabled toolkit.telemetry.unified
""".split()
_FIREFOX_PREFERENCES = {
    **dict.fromkeys(_FIREFOX_OFF, False),
    "network.dns.disabled": True,  # so a served page is opened at 127.0.0.1
    "network.proxy.type": 0,
    "network.trr.mode": 5,  # no DNS over HTTPS
}


def _webdriver():
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    from selenium import webdriver

    return webdriver


@pytest.fixture(scope="session")
def chromium():
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    driver = shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("chromium and chromedriver are not installed")
    with started_chromium(browser, driver) as session:
        yield session


def started_chromium(browser, driver):
    webdriver = _webdriver()
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_CHROMIUM_FLAGS, "no-proxy-server", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


@pytest.fixture(scope="session")
def firefox():
    browser = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver") or shutil.which("geckodriver", path=TOOLS / "gecko" / "bin")
    if not (browser and driver):
        pytest.skip("firefox and geckodriver are not installed: run .ci/install-browsers")
    webdriver = _webdriver()
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.enable_bidi = True
    for argument in ("--headless", f"--width={DESK[0]}", f"--height={DESK[1]}"):
        options.add_argument(argument)
    for name, value in _FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(driver, env={**os.environ, "MOZ_CRASHREPORTER_DISABLE": "1"})
    with webdriver.Firefox(options, service) as session:
        session.thrown = []
        session.script.add_javascript_error_handler(session.thrown.append)
        yield session


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """Each browser in turn. A script's error fails the test, and tabs that it opened are closed."""
    session = request.getfixturevalue(request.param)
    first_tab = session.current_window_handle
    script_errors(session)
    yield session
    errors = script_errors(session)
    for tab in set(session.window_handles) - {first_tab}:
        session.switch_to.window(tab)
        session.close()
    session.switch_to.window(first_tab)
    session.get("about:blank")
    assert not errors


def script_errors(session):
    """Those since the last call. Chromium also lists refused and failed requests."""
    if session.name != "firefox":
        return [entry["message"] for entry in session.get_log("browser")]
    thrown = [str(error) for error in session.thrown]
    session.thrown.clear()
    return thrown


@contextmanager
def phone(session):
    """The current tab is as narrow as a phone, which is narrower than a window can be."""
    width, height = PHONE
    if session.name == "firefox":
        tab = session.current_window_handle
        session.browsing_context.set_viewport(context=tab, viewport={"width": width, "height": height})
    else:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
        session.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        yield
    finally:
        if session.name == "firefox":
            session.browsing_context.set_viewport(context=tab, viewport={"width": DESK[0], "height": DESK[1]})
        else:
            session.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def scrolls_sideways(session):
    """For use inside `phone`."""
    return session.execute_script("return document.documentElement.scrollWidth") > PHONE[0]


@contextmanager
def dark(chromium):
    features = [{"name": "prefers-color-scheme", "value": "dark"}]
    chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    try:
        yield
    finally:
        chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


@cache
def _axe():
    script = TOOLS / "node_modules" / "axe-core" / "axe.min.js"
    if not script.exists():
        pytest.skip("axe-core is not installed: run .ci/install-browsers")
    return script.read_text(encoding="utf-8")


def accessibility_faults(session, impacts=("serious", "critical")):
    """What axe-core finds on the open page, as lines to read. Skips the test without axe-core, so call it last."""
    if not session.execute_script("return 'axe' in window"):
        session.execute_script(_axe())
    found = session.execute_async_script(
        "axe.run({resultTypes: ['violations'], preload: false}).then(all => arguments[0](all.violations))"
    )
    return [
        f"{fault['id']} at {node['target']}: {node['failureSummary']}"
        for fault in found
        for node in fault["nodes"]
        if node["impact"] in impacts
    ]
