"""The table of everything that is gathered."""

from typing import Literal, NamedTuple

from unmingle.training.corpus import berklee
from unmingle.training.corpus.berklee import TAKES
from unmingle.training.corpus.origins import Origin, Package, Pool, Repository

Kind = Literal["speech", "music", "song", "noise", "nature", "rooms"]
TRAIN, VALIDATION = 0.0, 1.0
SOME = 1 / 8


class Rule(NamedTuple):
    """What to make of some of an origin's files. The first rule that matches a file decides."""

    kind: Kind | None  # None leaves the files out.
    pattern: str  # For the whole path, in any case. Files in which its group `name` is the same are joined.
    held_out: float = TRAIN  # The share of the names that go to validation.


class Source(NamedTuple):
    prefix: str  # Of the written files' names.
    origin: Origin
    rules: list[Rule]
    speaker_tables: str | None = None  # Common Voice says in tables who speaks in each clip.


LIBRISPEECH = r".*/(?P<name>\d+)-\d+-\d+\.flac"
COMMON_VOICE = r".*/clips/(?P<name>.*)\.mp3"

# fmt: off
SOURCES = [
    Source("air", Repository("ShotaroUeji/creating_sofa_air", "5c08d222"), [
        Rule(None, r".*(office|meeting).*"),  # The benchmarks' rooms.
        Rule("rooms", r"data/air_(?P<name>.*(kitchen|corridor|lecture1).*)\.mat", VALIDATION),
        Rule("rooms", r"data/air_(?P<name>.*)\.mat"),
    ]),
    Source("pool", Pool(), [
        Rule(None, r".*/(olpc|cdda|re)_(?!track).*"),  # Their origins are read whole, below.
        Rule(None, r"noise/(blanket_wind|0ad_screams).*"),  # By the recordist of the benchmarks' wind; voices.
        Rule("speech", r"speech/(?P<name>._0ad_.*|gcompris.*)\.opus"),
        Rule("song", r"music/(?P<name>(singing|song|metal_\d|notes_voice).*)\.opus"),
        Rule("music", r"music/(?P<name>(clonk|megaglest|metal|sc_(hyde|novarina|scott)|winds|cello).*)\.opus", VALIDATION),
        Rule("music", r"music/(?P<name>.*)\.opus"),
        Rule("nature", r"noise/(?P<name>.*(cattle|goat|horse|tropical|farm|birds).*)\.opus"),
        Rule("noise", r"noise/(?P<name>leaves|heavy_rain|blanket_fireplace|stk_lenautile_restaurant)\.opus", VALIDATION),
        Rule("noise", r"noise/(?P<name>.*)\.opus"),
    ]),
    Source("berklee", Repository("Tonejs/audio", "efd82963"), [
        Rule(None, berklee.DOUBTFUL),
        Rule("music", berklee.MUSIC),
        Rule("nature", berklee.NATURE),
        Rule("noise", rf"berklee/{TAKES}\.mp3", SOME),
    ]),
    Source("redeclipse", Repository("redeclipse/sounds", "ce37957f"), [
        Rule(None, r".*(bart/|garsipal/|alien|ayy|drone|dark_|jumppad|teleport|waka|signal|morph/ambient|upinthe).*"),
        Rule("nature", r"ambience/(?P<name>forest.*|cycadas|nature1|nightcrickets)\.ogg", SOME),
        Rule("noise", r"ambience/(?P<name>waterfall|firealarm|alarm).*\.ogg"),  # Each is cut from the same recordings.
        Rule("noise", rf"ambience/{TAKES}\.ogg", SOME),
    ]),
    Source("cdda", Repository("Fris0uman/CDDA-Soundpacks", "88586bb6"), [
        Rule(None, r".*/(speech|deal_damage|radio|humming|mon_death|fatigue|weather_portal_storm|menu_.*)/.*"),
        Rule(None, r".*(_door/door_metal|_door/window|smash_success/window)/.*"),  # Some are not for commercial use.
        Rule("nature", r"sound/CC-Sounds/environment/.*/(?P<name>(weather_(clear|cloudy|sunny)|clear|cloudy)_.*)\.ogg", SOME),
        Rule("noise", r"sound/CC-Sounds/environment/.*/(?P<name>[^/]*?)(_inside)?\.ogg", SOME),
        Rule("noise", r"sound/CC-Sounds/(?P<name>.*)/.*\.ogg"),
    ]),
    Source("antum", Repository("AntumMT/mod-sounds", "a002ea8e"), [
        Rule(None, r".*_(ghost|laugh|mermaid|piano|robot|undead|zombie|whistle|whale|vomit|laser|plasma|boing).*"),
        Rule("noise", r"sounds/.*sounds_(?P<name>dog|puppy|cat)_.*\.ogg"),
        Rule("nature", r"sounds/.*sounds_(?P<name>bat|bear|bee|bird|bumble|camel|canary|chicken|cicada|cobra|cow|coyote"
             r"|cricket|crow|dolphin|duck|elephant|frog|giraffe|goat|goose|gorilla|grasshopper|horse|hyena|jaguar|lamb"
             r"|leopard|lion|loon|monkey|mouse|owl|parrot|peacock|penguin|pig|quail|raccoon|rooster|sea_lion|seagull"
             r"|sheep|snake|squirrel|tiger|toucan|trumpeter|turkey|vulture|wolf|woodpecker|yak|zebra).*\.ogg", SOME),
        Rule("noise", rf"sounds/.*sounds_{TAKES}\.ogg"),
    ]),
    Source("maad", Repository("scikit-maad/scikit-maad", "a726add0"), [
        Rule("nature", r"data/indices/S4A03895_20190522_(?P<name>\d\d)\d+\.wav"),
    ]),
    Source("libri", Repository("Ishkano/Speech-To-Speech", "f971616b"), [Rule("speech", LIBRISPEECH, 1 / 2)]),
    Source("libri", Repository("zhangrui0712/Voice-Age", "c13f8440"), [Rule("speech", LIBRISPEECH)]),
    Source("libri", Repository("SlammerStar/Domain-Specified-Speech-Translation", "5cd3177c"), [
        Rule("speech", LIBRISPEECH),
    ]),
    Source("libri", Pool(), [Rule("speech", r"speech/._libri_(.*_)?(?P<name>\d+)\.opus")]),
    Source("cv", Repository("omnilingo/rsample-100-cv-corpus-6.1-2020-12-11", "6785f863"), [
        Rule("speech", COMMON_VOICE, 1 / 16),
    ], speaker_tables=r".*/validated\.tsv"),
    Source("cv", Repository("korliu/whisper", "d03c1456"), [
        Rule("speech", COMMON_VOICE),
    ], speaker_tables=r"dataset/(validated|invalidated|other)\.tsv"),
    Source("ocean", Repository("jimbozhang/speechocean762", "613968e3"), [Rule("speech", r"WAVE/(?P<name>.*)/.*\.wav")]),
    Source("festvox", Package("festvox-ru", "0.5+dfsg-6"), [Rule("speech", r".*/wav/(?P<name>ru)_\d+\.wav")]),
]
# fmt: on

BENCHMARK_SPEAKERS = {
    f"libri-{speaker}"
    for group in (
        (19, 26, 27, 2033, 2414, 3005, 3080, 3331),  # The voices.
        (196, 1040, 1743, 1867, 2002, 2136, 2289, 2514, 2893, 2911, 2952, 3214, 3436),  # The paper's men.
        (200, 302, 1069, 1098, 1116, 1263, 1578, 1841, 2416, 2836, 2910, 3112, 3879),  # The paper's women.
        (460, 1737, 3242, 3664, 4680, 7312),  # Word error rates.
    )
    for speaker in group
}
