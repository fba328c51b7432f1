from surveys.models.answer import Answer
from surveys.models.attachment import StoredAttachment
from surveys.models.breaker import Breaker
from surveys.models.chore import Chore
from surveys.models.dialogue import Dialogue, Message, ReplyJob, Seat
from surveys.models.flag import Flag
from surveys.models.heartbeat import Heartbeat
from surveys.models.judgement import Judgement
from surveys.models.ledger import Action, Budget, LedgerEntry
from surveys.models.participation import Participation
from surveys.models.recruiting import Posting, Recruitment, Submission
from surveys.models.scenario import StoredScenario
from surveys.models.study import Arm, Look, Origin, Study, StudyPersona, StudyTask
from surveys.models.tally import Tally
from surveys.models.trial import Showing, Trial
from surveys.models.usage import Usage
from surveys.models.weights import WeightFile

__all__ = [
    "Action",
    "Answer",
    "Arm",
    "Breaker",
    "Budget",
    "Chore",
    "Dialogue",
    "Flag",
    "Heartbeat",
    "Judgement",
    "LedgerEntry",
    "Look",
    "Message",
    "Origin",
    "Participation",
    "Posting",
    "Recruitment",
    "ReplyJob",
    "Seat",
    "Showing",
    "StoredAttachment",
    "StoredScenario",
    "Study",
    "StudyPersona",
    "StudyTask",
    "Submission",
    "Tally",
    "Trial",
    "Usage",
    "WeightFile",
]
