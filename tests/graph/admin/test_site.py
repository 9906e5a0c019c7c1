from django.contrib.auth.models import User
from django.test import Client, RequestFactory
from django.views.defaults import server_error

from tests.browser import client_of, page_url


def test_a_visitor_is_sent_to_sign_in(client, owner):
    response = client.get(page_url(owner, "dashboard"))
    assert response.url.startswith("/admin/login/?next=")


def test_a_member_who_is_not_staff_signs_in(client, reader):
    reader.user.set_password("open sesame")
    reader.user.is_staff = False
    reader.user.save()
    form = {"username": "rita", "password": "open sesame", "next": "/admin/"}
    assert "You are a reader" in client.post("/admin/login/", form, follow=True).text


def test_a_hidden_space_looks_like_a_missing_one(reader, stranger):
    client = client_of(reader)
    hidden, missing = client.get("/admin/spaces/elsewhere/"), client.get("/admin/spaces/nowhere/")
    assert hidden.status_code == missing.status_code == 404
    assert "elsewhere" not in client.get("/admin/", follow=True).text


def test_a_user_with_no_space_is_told_what_to_do(client, db):
    client.force_login(User.objects.create(username="nora"), "django.contrib.auth.backends.ModelBackend")
    assert "not in any space yet" in client.get("/admin/").text


def test_djangos_own_refusals_say_what_to_do(db):
    client = Client(enforce_csrf_checks=True)
    for response, status, words in [
        (client.get("/admin/nowhere/"), 404, "There is no such page"),
        (client.post("/admin/login/"), 403, "That form has expired"),
        (server_error(RequestFactory().get("/admin/")), 500, "The server failed"),
    ]:
        assert (response.status_code, words in response.text) == (status, True)
