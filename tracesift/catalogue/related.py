"""The signatures that one leads to, or follows from."""

from tracesift.model.signature import Signature
from tracesift.signatures import Database


def related_to(signature: Signature, database: Database) -> dict[str, list[Signature]]:
    """By heading."""
    ordered = sorted(database, key=lambda other: (other.area != signature.area, other.id))
    groups = {
        "Related causes": [other for other in ordered if signature.id in other.explains],
        "Related symptoms": [other for other in ordered if other.id in signature.explains],
    }
    return {heading: others for heading, others in groups.items() if others}
