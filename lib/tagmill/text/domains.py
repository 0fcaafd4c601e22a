"""Subject domains, after Magnini and Cavaglià (2000). A set of them is the bits of an integer."""

from enum import IntFlag, auto

NO_REGION = 0


class Domain(IntFlag):
    WILDLIFE = auto()
    PETS = auto()
    PLANTS = auto()
    LAND = auto()
    WATER = auto()
    SKY = auto()
    FOOD = auto()
    DRINK = auto()
    PEOPLE = auto()
    WEDDING = auto()
    FASHION = auto()
    BEAUTY = auto()
    CITY = auto()
    TRAVEL = auto()
    HOME = auto()
    CARS = auto()
    RAIL = auto()
    AVIATION = auto()
    BOATS = auto()
    TEAMS = auto()
    SPORT = auto()
    FITNESS = auto()
    TECH = auto()
    MONEY = auto()
    MUSIC = auto()
    FICTION = auto()
    WORK = auto()
    ART = auto()


def domains(names: str) -> int:
    return sum(Domain[name.upper()].value for name in names.split())


SIGHTSEEING = domains("travel city")  # where a word that is also a well-known place means the place
# Where else a thing of each domain is often seen.
RELATED = {
    Domain.WILDLIFE: domains("pets plants land water art"),
    Domain.PETS: domains("wildlife land home art"),
    Domain.PLANTS: domains("land wildlife wedding home food art"),
    Domain.LAND: domains("water sky plants wildlife travel"),
    Domain.WATER: domains("land sky boats travel wildlife"),
    Domain.SKY: domains("land water city travel aviation"),
    Domain.FOOD: domains("drink plants"),
    Domain.DRINK: domains("food"),
    Domain.PEOPLE: domains("wedding fashion beauty fitness music sport teams art"),
    Domain.WEDDING: domains("people fashion"),
    Domain.FASHION: domains("people wedding beauty"),
    Domain.BEAUTY: domains("people fashion wedding fitness"),
    Domain.CITY: domains("travel home sky"),
    Domain.HOME: domains("city"),
    Domain.RAIL: domains("city travel"),
    Domain.AVIATION: domains("travel sky"),
    Domain.BOATS: domains("water travel"),
    Domain.TEAMS: domains("sport"),
    Domain.SPORT: domains("teams fitness"),
    Domain.FITNESS: domains("sport"),
}

# Where a word of each domain is mostly part of a name or a figure of speech.
_NAMING = domains("teams tech money music fiction")
_ACTIVE = _NAMING | domains("sport fitness cars aviation")
OPPOSED = {
    Domain.WILDLIFE: _ACTIVE | domains("fashion beauty drink work"),
    Domain.PETS: _ACTIVE | domains("beauty food drink"),
    Domain.PLANTS: _ACTIVE | domains("beauty"),
    Domain.LAND: _NAMING | domains("beauty food drink"),
    Domain.WATER: _NAMING | domains("beauty"),
    Domain.SKY: _NAMING | domains("beauty food fitness"),
    Domain.FOOD: _NAMING | domains("beauty cars pets fashion"),
    Domain.PEOPLE: domains("wildlife pets plants food drink cars tech money"),
    Domain.CITY: domains("tech money fitness food beauty"),
    Domain.RAIL: _NAMING | domains("sport fitness"),
    Domain.BOATS: _NAMING | domains("fitness cars"),
}
