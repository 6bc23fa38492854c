"""Signing in as a browser does, over real HTTP."""

import re


def submit(http, path, fields, **headers):
    """Fetch a form, and post it back with its token."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(path).text)[1]
    headers = {"Origin": str(http.base_url).rstrip("/"), **headers}
    return http.post(path, data={"csrfmiddlewaretoken": token, **fields}, headers=headers)


def sign_in(http, name, password, **headers):
    return submit(http, "/login/", {"username": name, "password": password}, **headers)
