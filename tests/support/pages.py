from playwright.sync_api import expect


def ready(page):
    """The review page starts its scripts only after its first paint."""
    expect(page.locator("#review[data-ready], #queue")).to_be_attached()


def press(page, *keys):
    ready(page)
    for key in keys:
        page.keyboard.press(key)
