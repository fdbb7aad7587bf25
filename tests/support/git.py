"""Folders that look like git repositories."""


def clone(folder, address=None):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    remote = f'[remote "origin"]\n\turl = {address}\n' if address else ""
    (folder / ".git" / "config").write_text(f"[core]\n\tbare = false\n{remote}")
    return folder
