import pytest

from tagmill.errors import InputError
from tagmill.readers.classes import read_classes

FLAT = [
    "Dog\nSea life\nCat",
    'Class\n"Dog"\n"Sea life"\n"Cat"\n',
    "My classes:\n\n- Dog\n– Sea life\n• Cat\n",
    "Autumn photos,,\n,,\nclass,,\nDog,,\nSea life,,\nCat,,\n",
    "1. Dog\n2) Sea life\n10. Cat",
    "0 Dog\n1 Sea life\n2 Cat",
    "0: Dog\n1: Sea life\n2: Cat",
    "1,Dog\n2,Sea life\n3,Cat",
    "id;name;notes\n7;Dog;\n8;Sea life;ask Ann\n9;Cat;",
    ",class\n0,Dog\n1,Sea life\n2,Cat",
    "Dog, Sea life, and Cat.",
    '"Dog","Sea life","Cat"',
    '"Dog, Sea life, Cat"',
    "Classes: Dog; Sea life; Cat",
    "# a comment\n  “Dog”,\n  'Sea life',\n  Cat\n",
    '["Dog", "Sea life", "Cat"]',
]
TAXONOMIES = [
    "Animal\n  Cat: kitten, -tiger = a pet, asleep\n    Tabby\n  Dog\nCar",
    "* Animal:\n\t* Cat: kitten, –tiger = a pet, asleep\n\t\t* Tabby\n\t* Dog\n* Car",
    "1 Animal\n1.1 Cat: kitten, − tiger = a pet, asleep\n1.1.1 Tabby\n1.2 Dog\n2 Car",
    'Animal,,\n,"Cat: kitten, -tiger = a pet, asleep",\n,,Tabby\n,Dog,\nCar,,',
    'Animal\n"  Cat: kitten, -tiger = a pet, asleep"\n    Tabby\n  Dog\nCar',
    "Animal > Cat: kitten, -tiger = a pet, asleep\nAnimal > Cat > Tabby\nAnimal > Dog\nCar",
    'Class,Parent,Synonyms,Exclude,Description\nCat,Animal,kitten,tiger,"a pet,\nasleep"\n'
    "Tabby,Cat\nDog,Animal\nCar",
    "Level 1;Level 2;Level 3;Aliases\nAnimal;Cat = a pet, asleep;;kitten, -tiger\n;;Tabby\n;Dog\nCar",
    "Animal\n├── Cat: kitten, -tiger = a pet, asleep\n│   └── Tabby\n└── Dog\nCar",
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "classes.txt").write_text(text)
        return read_classes(tmp_path / "classes.txt")

    return read


@pytest.mark.parametrize("text", FLAT)
def test_a_list_as_people_type_and_save_it(read, text):
    assert read(text) == [(name, [], [], [], None) for name in ("Dog", "Sea life", "Cat")]


@pytest.mark.parametrize("text", TAXONOMIES)
def test_a_taxonomy_as_people_type_and_save_it(read, text):
    assert read(text) == [
        ("Animal", [], [], [], None),
        ("Cat", ["kitten"], ["tiger"], ["Animal"], "a pet, asleep"),
        ("Tabby", [], [], ["Cat", "Animal"], None),
        ("Dog", [], [], ["Animal"], None),
        ("Car", [], [], [], None),
    ]


def test_what_only_looks_like_a_number_a_header_or_a_list_is_a_name(read):
    names = ["4 wheel drive", "3.5 inch disk", "747", "Label", "T-shirt", "Crane (bird)", "#sunset"]
    found = read("\n".join([*names, '"Salt, pepper"', "Bus - long:"]))
    assert [wanted.label for wanted in found] == [*names, "Salt, pepper", "Bus - long"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cat\nDog, puppy", "line 2: is `Dog, puppy` one class or several"),
        ("Cat\nDog – a pet", "line 2: what follows the dash"),
        ("Cat\n Dog", "line 2: `Dog` is indented by one space"),
        ("Animal\n  Jaguar\nCar\n  Jaguar", "line 4: `Jaguar` is under `Animal` and `Car`"),
        ("Dog > Pet\nPet > Dog", "line 2: `Dog` cannot be a kind of itself"),
        ("class,aliases\nDog,puppy,hound", "line 2: it has more cells than the header"),
        ('{"0": "Dog"}', "no JSON list"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
