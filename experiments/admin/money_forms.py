"""Forms for pay, recruitments and decisions about one person."""

import re
from decimal import Decimal
from typing import Any

from django import forms

from core import settings_forms
from experiments.models import Recruitment, Station
from experiments.payments.listings import MAX_PLACES
from experiments.recruiters import Recruiter
from experiments.recruiters.pay import cents_to_decimal

SETTING = "setting_"
MAX_PAY_CENTS, MAX_BUDGET_CENTS = 10**8, 10**12


class MoneyField(forms.CharField):
    """Typed in pounds or dollars, and cleaned to cents."""

    widget = forms.TextInput({"inputmode": "decimal", "size": 12})

    def __init__(self, most_cents: int = MAX_PAY_CENTS, **options: Any) -> None:
        super().__init__(**options)
        self.most_cents = most_cents

    def prepare_value(self, value: Any) -> Any:
        return cents_to_decimal(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> int:
        typed = super().clean(value).strip("$£€ ") or "0"
        # 1,500 is fifteen hundred to some people, and one and a half to others.
        if not re.fullmatch(r"[0-9]{1,15}([.,][0-9]{1,2})?|[.,][0-9]{1,2}", typed):
            raise forms.ValidationError(
                "Type an amount such as 1500 or 2.50, with no separator between thousands."
            )
        cents = int(Decimal(typed.replace(",", ".")) * 100)
        if cents > self.most_cents:
            raise forms.ValidationError(f"The most is {cents_to_decimal(self.most_cents):,}.")
        return cents


class PayForm(forms.Form):
    currency = forms.RegexField(
        r"^[A-Za-z]{3}$",
        strip=True,
        widget=forms.TextInput({"size": 4}),
        help_text="Such as USD, GBP or EUR. It must be that of your account with the recruiter.",
    )
    base_pay_cents = MoneyField(label="Base pay", help_text="For each person who finishes.")
    max_bonus_cents = MoneyField(label="Largest bonus", required=False, help_text="0 for none.")
    bonus_from_percent = forms.IntegerField(
        label="Bonus begins at (%)",
        min_value=0,
        max_value=100,
        help_text="Of test answers right. Set it at or above what guessing would give.",
    )
    bonus_full_percent = forms.IntegerField(
        label="Whole bonus at (%)",
        min_value=0,
        max_value=100,
        help_text="It rises evenly between the two. Make them equal for all or nothing.",
    )
    budget_cents = MoneyField(
        MAX_BUDGET_CENTS, label="Budget", help_text="For the whole study, fees included."
    )

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if not self.errors:
            values["currency"] = values["currency"].upper()
            if values["bonus_from_percent"] > values["bonus_full_percent"]:
                self.add_error("bonus_full_percent", "It cannot be below where the bonus begins.")
            if values["base_pay_cents"] + values["max_bonus_cents"] > values["budget_cents"]:
                self.add_error("budget_cents", "That would not pay one person.")
        return values


class RecruitmentForm(forms.ModelForm[Recruitment]):
    """Give it an instance that has its study and its recruiter."""

    class Meta:
        model = Recruitment
        fields = ["name", "is_paid"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        recruitment, kind = self.instance, self.instance.kind
        self.fields |= settings_forms.fields_for(kind.Settings, SETTING)
        self.secrets = [name for name, info in kind.Settings.model_fields.items() if not info.repr]
        self.initial = {**self.initial}
        for name, value in recruitment.typed_settings():
            field = self.fields[SETTING + name]
            if name in self.secrets:
                hint = "Saved. Leave this empty to keep it." if value else ""
                field.widget = forms.TextInput({"placeholder": hint, "autocomplete": "off"})
            else:
                self.initial[SETTING + name] = value
            if isinstance(field.widget, forms.TextInput):
                field.widget.attrs["size"] = 60
        if recruitment.pk:
            # A link that has been handed out must go on meaning what it did.
            del self.fields["name"]
        if kind.credit_client:
            del self.fields["is_paid"]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if self.instance.study.recruitments.filter(name=name).exists():
            raise forms.ValidationError("The study already has a recruitment of this name.")
        return name

    def clean(self) -> dict[str, Any]:
        before = self.instance.typed_settings()
        for name in self.secrets:
            typed = self.cleaned_data.get(SETTING + name)
            self.cleaned_data[SETTING + name] = typed or getattr(before, name)
        if chosen := settings_forms.read(self, self.instance.kind.Settings, SETTING):
            self.instance.settings = chosen.model_dump()
        # A form with errors would otherwise show them again.
        hidden = {SETTING + name for name in self.secrets}
        self.data = {name: value for name, value in self.data.items() if name not in hidden}
        return self.cleaned_data


class OfferForm(forms.Form):
    title = forms.CharField(
        max_length=128, widget=forms.TextInput({"size": 60}), help_text="Participants see this."
    )
    description = settings_forms.TextField(
        max_length=1800,
        widget=forms.Textarea({"rows": 5, "cols": 70}),
    )
    bonus = settings_forms.TextField(
        required=False,
        max_length=200,
        widget=forms.Textarea({"rows": 2, "cols": 70}),
        label="About any bonus",
        help_text="It is added to the description. Change it only to translate it.",
    )
    minutes = forms.IntegerField(min_value=1, max_value=600, label="Expected minutes")
    places = forms.IntegerField(
        min_value=1, max_value=MAX_PLACES, help_text="Begin with a few. You can add more later."
    )


class TopUpForm(forms.Form):
    places = forms.IntegerField(min_value=1, max_value=MAX_PLACES)
    before = forms.IntegerField(required=False)


class StationForm(forms.ModelForm[Station]):
    class Meta:
        model = Station
        fields = ["name"]


class ExtraForm(forms.Form):
    cents = MoneyField(label="Amount")
    reason = forms.CharField(
        max_length=300,
        widget=forms.TextInput({"size": 60}),
        help_text="It goes in the ledger, and the participant may see it. Nobody is owed the "
        "same amount for the same reason twice.",
    )

    def clean_cents(self) -> int:
        if not (cents := int(self.cleaned_data["cents"])):
            raise forms.ValidationError("It must be more than nothing.")
        return cents


class ReturnForm(forms.Form):
    message = settings_forms.TextField(
        max_length=1000, widget=forms.Textarea({"rows": 3, "cols": 70}), label="Message to them"
    )


def rejection_form(kind: Recruiter) -> type[forms.Form]:
    least = kind.min_rejection_length
    fields: dict[str, forms.Field] = {
        "message": settings_forms.TextField(
            min_length=least,
            max_length=1000,
            widget=forms.Textarea({"rows": 3, "cols": 70}),
            label="Message to them",
            help_text=f"At least {least} characters." if least > 1 else "",
        )
    }
    if kind.rejection_categories:
        names = {each: each.replace("_", " ").capitalize() for each in kind.rejection_categories}
        fields["category"] = forms.ChoiceField(choices={"": "Choose…", **names})
    return type("RejectionForm", (forms.Form,), fields)
