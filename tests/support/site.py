"""Steps on the running site, in a browser."""


def submit(page, log=None):
    if log is not None:
        page.fill("#log", log)
    with page.expect_event("load"):  # not any navigation: the form also rewrites its address
        page.get_by_role("button", name="Analyze", exact=True).click()


def verdict(page):
    return page.locator(".headline .verdict")
