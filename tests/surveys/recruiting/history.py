"""One random history of a study: workers come and go while a researcher posts, syncs, reviews and
pays, through a marketplace that misbehaves and with a program that dies or stalls at any point.

The checks read the stand-in's own books, never our ledger's opinion of them.
"""

import random
from collections import Counter
from contextlib import contextmanager, suppress

from django.db import connection

from chatbots.errors import UserError
from surveys.models import Flag, LedgerEntry, Trial
from surveys.payments import payouts, review, settling, standing
from surveys.payments.budget import LEASE, set_budget
from surveys.recruiting import posting
from surveys.recruiting.sync import is_alive, sync
from tests.support.faults import ScriptedFaults
from tests.surveys.recruiting.world import DAY, HOUR, LONG_REASON, PLACE_COST, REWARD, TurnedAway

STEPS = 20


class Crash(BaseException):
    """kill -9: nothing more reaches the database, not even from a `finally`."""


class NobodyFits(Exception):
    """The step found nobody to act on, so nothing has changed that needs checking."""


class History:
    def __init__(self, new_world, seed):
        self.seed, self.random = seed, random.Random(seed)
        via = ("mturk", "prolific")[seed % 2]
        self.cap = PLACE_COST[via] * self.random.randint(5, 12) + self.random.randint(0, 200)
        self.faults = ScriptedFaults(self.random.choice([0.1, 0.3, 0.6]), seed)
        self.world = new_world(via, faults=self.faults, pay={"budget": self.cap / 100})
        self.study = self.world.study
        self.people, self.refused_pay, self.log = [], set(), []
        self.events = Counter()
        self.outside = 0  # What was spent on the marketplace's site, where our cap cannot hold.

    def researchers_steps(self):
        """Each with how often it is taken."""
        return {
            self.post: 2,
            self.sync: 5,
            self.pay_unflagged: 4,
            self.pay_one: 1,
            self.pay_owed: 2,
            self.bonus: 3,
            self.refuse_to_pay: 1,
            self.exclude: 1,
            self.pause_resume_or_stop: 1,
            self.settle: 1,
            self.raise_budget: 0.3,
        }

    def steps_on_site(self):
        on_prolific = {self.withdraw: 1, self.decide_on_site: 4, self.pay_on_site: 1.5}
        return on_prolific if self.world.via == "prolific" else {}

    def run(self):
        researcher = self.researchers_steps()
        others = {self.work: 9, self.work_on: 2, self.time_passes: 1.5}
        steps = {**researcher, **others, **self.steps_on_site()}
        first = [self.post, self.sync, self.work]
        # Places run out as a history goes on, so one move on the site comes early.
        first += list(self.steps_on_site())[self.seed // 2 % 3 :][:1]
        for step in first + self.random.choices(list(steps), list(steps.values()), k=STEPS - 3):
            self.log.append(step.__name__)
            with suppress(NobodyFits):
                with suppress(UserError, TurnedAway):
                    self.sabotaged(step) if step in researcher else step()
                self.check()
        self.wind_up()
        self.events.update(self.faults.injected)

    # What must always hold.

    def check(self):
        payments = self.world.market.books.payments
        # Compensation has the reward's amount, and every intended bonus an amount of its own.
        paid = Counter((each.worker, each.work, each.amount) for each in payments)
        assert max(paid.values(), default=1) == 1, f"paid twice: {self.log}"
        assert self.world.spent_or_held() <= self.cap + self.outside, f"over the cap: {self.log}"
        books, spent = standing.books(self.study, "pilot"), self.world.market.books.spent
        assert books.committed + self.outside >= spent, f"uncommitted: {self.log}"
        assert books.committed >= books.paid + books.owed, f"owed, and free to spend: {self.log}"
        self.check_exclusions()

    def check_exclusions(self):
        excluded = Trial.objects.filter(excluded_reason__startswith="Rejected")
        if sittings := set(excluded.values_list("participation", flat=True)):
            rejected = standing.submissions(self.study, "pilot").filter(stage="rejected")
            strays = sittings - set(rejected.values_list("participation", flat=True))
            assert not strays, f"excluded for a rejection that does not stand: {self.log}"

    def check_what_counts(self):
        """Work is in the report unless Prolific's own records speak against it."""
        theirs = {each.id: each for _, each in self.world.market.work()}
        trials = Trial.objects.exclude(excluded_reason="Off topic")
        for session, reason in trials.values_list("participation__session_id", "excluded_reason"):
            each = theirs[session]
            is_asked = each.return_requested and not self.has_reward(each)
            is_out = each.status in ("REJECTED", "RETURNED") or bool(is_asked)
            assert bool(reason) == is_out, f"{each.status}, and {reason!r}: {self.log}"
            self.events["left out"] += is_out

    def has_reward(self, submission):
        payments = self.world.market.books.payments
        return any((each.work, each.amount) == (submission.id, REWARD) for each in payments)

    def check_nobody_is_forgotten(self):
        payments = self.world.market.books.payments
        rewarded = {(each.worker, each.work) for each in payments if each.amount == REWARD}
        owed = set(standing.owed(self.study, "pilot").values_list("worker_id", "session_id"))
        earners = self.study.participations.filter(status__in=["finished", "failed"])
        if self.world.via == "prolific":
            returned = [each.id for each in self.on_prolific("RETURNED")]
            withdrawn = earners.filter(status="finished", session_id__in=returned)
            assert not owed & set(withdrawn.values_list("worker_id", "session_id")), self.log
            earners = earners.exclude(pk__in=withdrawn)
            self.check_what_counts()
        earners = set(earners.values_list("worker_id", "session_id"))
        assert earners <= rewarded | owed | self.refused_pay, f"forgotten: {self.log}"
        assert not rewarded & owed, f"paid, and listed as owed: {self.log}"
        self.events.update(earned=len(earners), owed=len(owed))

    def wind_up(self):
        """The trouble ends, and the researcher does what the tool asks of them."""
        self.world.sandbox.faults = ScriptedFaults()
        self.world.sandbox.advance(2 * HOUR)
        self.sync()
        self.settle()
        if queue := list(standing.queue(self.study, "pilot")):
            payouts.pay(payouts.plan_rewards(queue), "ada")
        self.check()
        self.check_nobody_is_forgotten()
        books = standing.books(self.study, "pilot")
        assert books.paid == self.world.market.books.spent, f"the books differ: {self.log}"
        assert books.unfinished == len(settling.listed(self.study, "pilot")), self.log
        self.events.update(payment.kind for payment in self.world.market.books.payments)

    # What goes wrong.

    def sabotaged(self, step):
        mishap = self.random.choices([None, "crash", "stall"], [5, 3, 2])[0]
        try:
            with self.mishap(mishap):
                step()
        except Crash:
            self.log.append("(crash)")
            self.events["crash"] += 1
            self.world.sandbox.advance(LEASE.total_seconds() + 1)

    @contextmanager
    def mishap(self, kind):
        """A crash comes before a random query, or right after a random call to the marketplace.
        A stall comes after a random commit, and lets a second process take over meanwhile."""
        depth, calls = len(connection.atomic_blocks), self.faults.calls
        after_calls = self.random.choice([self.random.randint(1, 6), 1000])
        countdown = self.random.randint(1, 80 if kind == "crash" else 6)

        def crash(execute, sql, *rest):
            nonlocal countdown
            countdown -= 1
            if "SAVEPOINT" not in sql and (
                countdown <= 0 or self.faults.calls - calls >= after_calls
            ):
                raise Crash
            return execute(sql, *rest)

        def stall(execute, sql, *rest):
            nonlocal countdown
            result = execute(sql, *rest)
            if sql.startswith("RELEASE") and len(connection.atomic_blocks) == depth:
                countdown -= 1
                if countdown == 0:
                    self.second_process()
            return result

        wrappers = {"crash": crash, "stall": stall, None: lambda execute, *rest: execute(*rest)}
        with connection.execute_wrapper(wrappers[kind]):
            yield

    def second_process(self):
        self.log.append("(stall)")
        self.events["stall"] += 1
        self.world.sandbox.advance(LEASE.total_seconds() + 1)
        with suppress(UserError):
            self.sync()
            self.pay_unflagged()
            self.pay_owed()

    # The researcher.

    def any_of(self, *stages):
        found = list(standing.submissions(self.study, "pilot").filter(stage__in=stages))
        if not found:
            raise NobodyFits
        return self.random.choice(found)

    def post(self):
        self.world.post(self.random.choice([2, 3, 4, 5, min(10, self.cap // 270)]))

    def sync(self):
        for recruitment in filter(is_alive, self.study.recruitments.all()):
            sync(recruitment)

    def pay_unflagged(self):
        payouts.pay(payouts.plan_unflagged(self.study, "pilot"), "ada")

    def pay_one(self):
        payouts.pay(
            payouts.plan_rewards([self.any_of("review", "rejected", "paid", "owed")]), "ada"
        )

    def pay_owed(self):
        payouts.pay(payouts.plan_owed(self.study, "pilot"), "ada")

    def bonus(self):
        submission, amount = self.any_of("review", "paid", "owed"), self.random.choice([25, 50])
        payouts.pay(payouts.plan_bonus([submission], amount, "Thank you"), "ada")

    def refuse_to_pay(self):
        submission = self.any_of("review")
        self.refused_pay.add((submission.worker_id, submission.session_id))
        if self.random.random() < 0.7:
            review.reject(submission, LONG_REASON, "low_effort", "ada")
        else:
            review.request_return(submission, LONG_REASON, "ada")

    def exclude(self):
        for trial in Trial.objects.filter(participation__submission=self.any_of("review", "paid")):
            review.exclude(trial.dialogues()[0], "Off topic", "ada")

    def pause_resume_or_stop(self):
        change = self.random.choice([posting.pause, posting.resume, posting.resume, posting.stop])
        if self.world.recruitment:
            change(self.world.recruitment, "ada")

    def settle(self):
        """The researcher looks each unanswered bonus up on the marketplace's site."""
        for entry in standing.unsettled(self.study, "pilot"):
            if entry.status == "unknown":
                shown = self.world.market.books.bonuses(entry.submission.session_id)
                settling.settle([entry], any(each.amount == entry.amount for each in shown), "ada")
                self.events["settled by a person"] += 1

    def raise_budget(self):
        self.cap += 500
        set_budget(self.study, "pilot", self.cap, "ada")

    # On Prolific's own site.

    def on_prolific(self, *statuses):
        return [each for _, each in self.world.market.work() if each.status in statuses]

    def anyone(self, *statuses):
        """Someone who has had no reward, and for whom no order of ours is on its way."""
        lately = self.world.sandbox.clock.now() - 20 * DAY
        ids = [
            each.id
            for each in self.on_prolific(*statuses)
            if each.started_at > lately and not self.has_reward(each)
        ]
        ordered = LedgerEntry.objects.filter(status__in=LedgerEntry.UNFINISHED)
        ids = set(ids) - set(ordered.values_list("submission__session_id", flat=True))
        if not (people := [each for each in self.people if each.participation.session_id in ids]):
            raise NobodyFits
        return self.random.choice(people)

    def withdraw(self):
        person = self.world.person().accept().enter().finish().submit()
        self.people.append(person.give_back())
        self.events["withdrew"] += 1

    def decide_on_site(self):
        person = self.anyone("AWAITING REVIEW", "REJECTED", "RETURNED")
        _, submission = self.world.market.work_of(person.id)[-1]
        reversals = {"REJECTED": "UNREJECT", "RETURNED": "APPROVE"}
        action = reversals.get(submission.status) or self.random.choice(
            ["REJECT", "ASK", "APPROVE"]
        )
        if submission.status in reversals:
            self.outside += PLACE_COST["prolific"]
        elif action != "APPROVE":
            self.refused_pay.add((person.id, submission.id))
        person.on_site(action)
        self.events["decided on the site"] += 1

    def pay_on_site(self):
        """Our bot fails someone, who returns the study and is given the reward there."""
        person = self.world.person().accept().enter().leave("failed", "bot_failed").give_back()
        person.bonus_on_site(REWARD)
        self.outside += PLACE_COST["prolific"]
        self.events["paid on the site"] += 1

    # The workers.

    def work(self):
        again = self.people and self.random.random() < 0.1
        person = (self.random.choice(self.people) if again else self.world.person()).accept()
        if self.random.random() < 0.08:
            person.submit_without_working()
            return
        self.people.append(person.enter())
        if self.random.random() < 0.85:
            self.carry_on(person)

    def work_on(self):
        if self.people:
            self.carry_on(self.random.choice(self.people[-3:]))

    def carry_on(self, person):
        if person.participation.is_active:
            fate = self.random.choices(["finish", "flagged", "failed", "declined"], [6, 1, 1, 0.5])[
                0
            ]
            if fate in ("failed", "declined"):
                person.leave(fate, "by chance")
            else:
                person.finish()
            if fate == "flagged":
                person.participation.flags.create(kind=Flag.Kind.FAST_TYPING, detail="Fast")
        self.random.choices([person.submit, person.give_back, lambda: None], [7, 2, 1])[0]()

    def time_passes(self):
        self.world.sandbox.advance(self.random.choice([90, 2 * HOUR, 2 * HOUR, 2 * DAY, 22 * DAY]))
