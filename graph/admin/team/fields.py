from typing import Any

from django import forms

from graph.models import Role

ABILITIES = {
    Role.READER: "Reader: reads",
    Role.WRITER: "Writer: reads and writes",
    Role.CURATOR: "Curator: also reviews and manages",
}


def role_field(**options: Any) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(choices=ABILITIES, coerce=Role, initial=Role.WRITER, **options)


def other_spaces_field() -> forms.BooleanField:
    return forms.BooleanField(
        required=False, label="Also my other spaces", help_text="Your private space is one of them."
    )


class UserForm(forms.Form):
    username = forms.CharField(
        max_length=150, widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"})
    )
