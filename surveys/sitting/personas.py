"""A study's personas, and its place in their deck."""

from django.db.models import F

from chatbots.dealing import from_deck
from surveys.models import Study


def persona_pool(study: Study) -> list[list[str]]:
    return (
        list(study.personas.values_list("facts", flat=True)) if study.protocol.has_personas else []
    )


def deal_persona(study: Study) -> list[str]:
    """The top of a shuffled deck, which is shuffled again when it runs out. Lock the study."""
    persona = from_deck(persona_pool(study), study.personas_dealt, f"{study.protocol.seed}:deck")
    Study.objects.filter(pk=study.pk).update(personas_dealt=F("personas_dealt") + 1)
    return persona
