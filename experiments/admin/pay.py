import re
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from core.words import counted
from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.payments import decisions, scheduling
from experiments.recruiters.pay import cents_to_decimal
from experiments.studies import places

from .pages import redirect_to, render_page

MAX_PAY_CENTS, MAX_BUDGET_CENTS = 10**8, 10**12


class MoneyField(forms.CharField):
    """An amount is typed in pounds or dollars, and cleaned to cents."""

    widget = forms.TextInput({"inputmode": "decimal", "size": 12})

    def __init__(self, max_cents: int = MAX_PAY_CENTS, **options: Any) -> None:
        super().__init__(**options)
        self.max_cents = max_cents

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
        if cents > self.max_cents:
            raise forms.ValidationError(f"The limit is {cents_to_decimal(self.max_cents):,}.")
        return cents


class PayForm(forms.Form):
    currency = forms.RegexField(
        r"^[A-Za-z]{3}$",
        strip=True,
        error_messages={"invalid": "Type three letters, such as USD."},
        widget=forms.TextInput({"size": 4}),
        help_text="Type a code such as USD or GBP. It must match your account with the recruiter.",
    )
    base_pay_cents = MoneyField(label="Base pay", help_text="Each finisher gets this.")
    max_bonus_cents = MoneyField(label="Largest bonus", required=False, help_text="0 means none.")
    bonus_from_percent = forms.IntegerField(
        label="Bonus begins at (%)",
        min_value=0,
        max_value=100,
        help_text="This is the accuracy in the tests. Set it at or above chance.",
    )
    bonus_full_percent = forms.IntegerField(
        label="Whole bonus at (%)",
        min_value=0,
        max_value=100,
        help_text="The bonus rises evenly between the two. Make them equal for all or nothing.",
    )
    budget_cents = MoneyField(
        MAX_BUDGET_CENTS, label="Budget", help_text="It covers the whole study, with fees."
    )

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if not self.errors:
            values["currency"] = values["currency"].upper()
            if values["bonus_from_percent"] > values["bonus_full_percent"]:
                self.add_error("bonus_full_percent", "It cannot be below where the bonus begins.")
            if values["base_pay_cents"] + values["max_bonus_cents"] > values["budget_cents"]:
                self.add_error("budget_cents", "The budget must cover at least one participant.")
        return values


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {name: getattr(study, name) for name in decisions.PAY_FIELDS}
    form = PayForm(request.POST or None, initial=initial)
    if form.is_valid():
        had_plain_link = study.is_plain_link_on
        try:
            decisions.set_pay(study, form.cleaned_data, request.user.get_username())
        except ActionRefusedError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved. Runs and listings that have begun keep their pay.")
            announce_plain_link(request, study, had_plain_link)
            scheduling.schedule_listings(study)
            return redirect_to("recruiting", study.pk)
    minutes, wanted = study.current_design().minutes, places.wanted_count(study)
    length, needed = counted(minutes, "minute"), counted(wanted, "more finisher")
    intro = f"The study is estimated at {length}, and needs {needed}."
    return render_page(request, study, "form", "Pay and budget", form=form, intro=intro)


def announce_plain_link(request: HttpRequest, study: Study, was_on: bool) -> None:
    if was_on and not study.is_plain_link_on:
        hint = "You can turn it on again under Design, in Places and links."
        messages.info(request, f"The plain link is now off, so people need a recruitment. {hint}")
