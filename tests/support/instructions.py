"""Projects with instructions and skills."""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def skill(base, name, description="Counts churn.", body="Count by month.", shelf=".agents"):
    text = f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"
    return write(base / shelf / "skills" / name / "SKILL.md", text)


def followed(view):
    """The card's line about the last run's instructions."""
    lines = [line for line in view["runs"][-1]["caveats"] if line.startswith("Instructions: ")]
    return "".join(lines).removeprefix("Instructions: ")
