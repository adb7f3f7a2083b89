"""The client, who answers the builder's questions about what is written nowhere."""

from __future__ import annotations

import re
from typing import Any

from . import upstream

EMPTY = re.compile(
    "about|an|and|any|anything|are|as|at|be|by|can|do|does|for|from|have|how|if|in|is|it|me|of|on|or|our|rules?|say|"
    "tell|than|that|the|their|there|this|to|us|we|what|when|which|who|with|you|your|customers?|policy"
)
SYMPTOMS = {
    "changed_enum": r"v1_|enum|capital|upper.?case|spell",
    "flipped_sign": r"negative|minus|\bsign\b",
    "renamed_field": r"_v1|renamed|missing field|field.* missing|keyerror",
    "timestamp": r"timestamp|unix|epoch|\b\d{10}\b|dates?\b.*\b(number|integer)|(number|integer).*\bdate",
    "late_write": r"\b202\b|queued|\bjobs?\b",
    "stale_read": r"stale|cache|out.of.date|outdated",
    "rate_limit": r"\b429\b|rate.?limit|too many requests",
    "timeout_after_commit": r"\b504\b|time.?out|timed out|idempot",
    "short_pages": r"pag(e|es|ing|ination)\b|offset",
}
ROLE = """You are {name}, head of operations, and a developer is asking you about your company's rules. Answer \
briefly, in your own words, and only what was asked. Keep every figure and code exact. Invent nothing: for anything \
that is not below, send them to the records.

{facts}"""


def answer(client: dict[str, Any], question: str, is_voiced: bool) -> str:
    held = [topic for topic in client["topics"] if topic["answer"]]
    if is_voiced:
        facts = [f"On {topic['topic']}: {topic['answer']}" for topic in held] + list(client["faults"].values())
        role = ROLE.format(name=client["name"], facts="\n".join(facts))
        return upstream.say(role, [{"role": "user", "content": question}])
    words = _stems(question)
    scores = [(_score(topic, words), topic) for topic in client["topics"]]
    best = max(score for score, _ in scores)
    nearest = [topic for score, topic in scores if score == best and score >= 0.5]
    advice = [text for kind, text in client["faults"].items() if re.search(SYMPTOMS[kind], question.lower())]
    if advice and best < 1:
        return " ".join(advice)
    if best < 0.5 and re.search(r"\bapi\b|\b[45]\d\d\b", question.lower()):
        is_known = any(re.search(symptom, question.lower()) for symptom in SYMPTOMS.values())
        return "Ours doesn't do that." if is_known else "It has its habits. Tell me what you saw: a status, or a value."
    if len(nearest) == 1 and nearest[0]["answer"]:
        return f"On {nearest[0]['topic']}? That one was never written down. {nearest[0]['answer']}"
    if any(topic["answer"] for topic in nearest):
        return f"Do you mean {' or '.join(topic['topic'] for topic in nearest)}? One thing at a time, please."
    if best >= 1:
        return f"Whatever we have on {nearest[0]['topic']} is in the records. Go by those; my memory is no better."
    related = [
        topic["topic"] for topic in held if words & _stems(" ".join([topic["topic"], *topic["goals"], *topic["words"]]))
    ]
    if related:
        return f"Most of that is in the records. What isn't: {'; '.join(related)}. Ask me about one at a time."
    return "I can't add anything to the records there. Name a kind of request or a rule, or tell me what the API did."


def _score(topic: dict[str, Any], words: set[str]) -> float:
    """The share of the topic's words that were said. Between equals, the longer topic wins."""
    own = _stems(topic["topic"])
    if not own:
        return 0.0
    synonyms = words & _stems(" ".join(topic["words"])) - own
    return min(0.99, (len(own & words) + len(synonyms)) / len(own)) if own - words else 1 + len(own) / 100


def _stems(text: str) -> set[str]:
    words = [word for word in re.findall(r"[^\W_]{2,}", text.lower()) if not EMPTY.fullmatch(word)]
    return {re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word)[:6] for word in words}
