"""Which working tree, repository and branch a folder belongs to. The code is in the hook, which must be one file."""

from service.hook import workplace

__all__ = ["project_names", "workplace"]


def project_names(folder: str) -> list[str]:
    """The names under which the ledger and the evidence may know a folder's project."""
    from resolver.types.blocker import Blocker
    from resolver.types.features import project_of

    place = workplace(folder)
    return [folder, place.get("project", folder), project_of(Blocker.model_validate(place | {"summary": folder}))]
