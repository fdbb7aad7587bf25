"""Other spellings of a word: the English forms that a stemmer misses, and what a typo may have meant."""

_IRREGULAR = """
    begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught choose/chose/chosen
    come/came draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten fall/fell/fallen feel/felt
    fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got give/gave/given
    go/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known
    lead/led leave/left lose/lost make/made mean/meant meet/met pay/paid ride/rode run/ran say/said
    see/saw/seen sell/sold send/sent show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
    spend/spent stand/stood steal/stole/stolen stick/stuck swim/swam take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown understand/understood wake/woke wear/wore/worn win/won
    write/wrote/written child/children person/people man/men woman/women
"""
_FORMS = {word: tuple(group.split("/")) for group in _IRREGULAR.split() for word in group.split("/")}

_VOWELS = "aeiou"
_CORRECTED = range(5, 21)
"""The lengths of words worth correcting. Nearly any change to a shorter one makes another word."""


def forms(word: str) -> tuple[str, ...]:
    return _FORMS.get(word, (word,))


def corrections(word: str) -> list[str]:
    """The word with one common slip undone. Every edit would be five times as many to look up."""
    if not (word.isascii() and word.isalpha() and len(word) in _CORRECTED):
        return []
    found = set()
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        found |= {before[:-1] + letter + before[-1] + after, before + letter * 2 + after}
        if len(word) > _CORRECTED.start:
            found.add(before + after)
            if letter in _VOWELS:
                found |= {before + vowel + after for vowel in _VOWELS}
            elif before[-1] not in _VOWELS:
                found |= {before + vowel + letter + after for vowel in _VOWELS}
    return sorted(found - {word})
