"""The table of everything that is gathered."""

from typing import Literal, NamedTuple

from unmingle.training.corpus import names
from unmingle.training.corpus.names import TAKES
from unmingle.training.corpus.origins import Archive, Origin, Package, Pool, Repository

Kind = Literal["speech", "music", "song", "noise", "nature", "rooms"]
ALL, HALF, SOME, FEW = 1, 1 / 2, 1 / 8, 1 / 16  # Shares to hold out. The more sources there are, the less is needed.


class Rule(NamedTuple):
    """What to make of some of an origin's files. The first rule that matches a file decides."""

    kind: Kind | None  # None leaves the files out.
    pattern: str  # For the whole path, in any case. Files in which its group `name` is the same are joined.
    held_out: float = 0  # The share of the names that go to validation.


class Source(NamedTuple):
    prefix: str  # Of the written files' names.
    origin: Origin
    rules: list[Rule]
    speaker_tables: str | None = None  # Common Voice says in tables who speaks in each clip.


LIBRISPEECH = r".*/(?P<name>\d+)-\d+-\d+\.flac"
COMMON_VOICE = r".*/clips/(?P<name>.*)\.mp3"

# Unless a comment gives another reason, what a source's rules pass over is under the GPL, or is not the kind of sound
# that they name. A recording that the pool holds out for validation must not come in by another row.
# fmt: off
SOURCES = [
    # Speech.
    Source("libri", Repository("Ishkano/Speech-To-Speech", "f971616b"), [Rule("speech", LIBRISPEECH, HALF)]),
    Source("libri", Repository("zhangrui0712/Voice-Age", "c13f8440"), [Rule("speech", LIBRISPEECH)]),
    Source("libri", Repository("SlammerStar/Domain-Specified-Speech-Translation", "5cd3177c"), [
        Rule("speech", LIBRISPEECH),
    ]),
    Source("libri", Pool(), [Rule("speech", r"speech/._libri_(.*_)?(?P<name>\d+)\.opus")]),
    Source("cv", Repository("omnilingo/rsample-100-cv-corpus-6.1-2020-12-11", "6785f863"), [
        Rule("speech", COMMON_VOICE, FEW),
    ], speaker_tables=r".*/validated\.tsv"),
    Source("cv", Repository("korliu/whisper", "d03c1456"), [
        Rule("speech", COMMON_VOICE),
    ], speaker_tables=r"dataset/(in)?validated\.tsv"),
    Source("ocean", Repository("jimbozhang/speechocean762", "613968e3"), [
        Rule("speech", r"WAVE/(?P<name>.*)/.*\.wav"),
    ]),
    Source("festvox", Package("festvox-ru", "0.5+dfsg-6"), [Rule("speech", r".*/wav/(?P<name>ru)_\d+\.wav")]),

    # Rooms.
    Source("air", Repository("ShotaroUeji/creating_sofa_air", "5c08d222"), [
        Rule(None, r".*(office|meeting).*"),  # The benchmarks' rooms.
        Rule("rooms", r"data/air_(?P<name>.*(kitchen|corridor|lecture1).*)\.mat", ALL),
        Rule("rooms", r"data/air_(?P<name>.*)\.mat"),
    ]),

    # Collections of sounds.
    Source("pool", Pool(), [
        Rule(None, r".*/(olpc|cdda|re)_(?!track).*"),  # Their origins are read below, and are split there.
        Rule(None, r"noise/blanket_wind.*"),  # The benchmarks' wind has the same recordist.
        Rule(None, r"noise/0ad_screams.*"),
        Rule("speech", r"speech/(?P<name>._0ad_.*|gcompris.*)\.opus"),  # Not VCTK, which a public test set uses.
        Rule("song", r"music/(?P<name>(singing|song|metal_\d|notes_voice).*)\.opus"),
        Rule("music", r"music/(?P<name>(clonk|megaglest|metal|winds|cello|sc_(hyde|novarina|scott)).*)\.opus", ALL),
        Rule("music", r"music/(?P<name>.*)\.opus"),
        Rule("nature", r"noise/(?P<name>.*(cattle|goat|horse|tropical|farm|birds).*)\.opus"),
        Rule("noise", r"noise/(?P<name>leaves|heavy_rain|blanket_fireplace|stk_lenautile_restaurant)\.opus", ALL),
        Rule("noise", r"noise/(?P<name>.*)\.opus"),
    ]),
    Source("berklee", Repository("Tonejs/audio", "efd82963"), [
        Rule(None, names.BERKLEE_DOUBTFUL),
        Rule("music", names.BERKLEE_MUSIC),
        Rule("nature", names.BERKLEE_NATURE),
        Rule("noise", rf"berklee/{TAKES}\.mp3", SOME),
    ]),
    Source("salamander", Repository("Tonejs/audio", "efd82963"), [Rule("music", r"salamander/(?P<name>\D+)\d\.ogg")]),
    Source("antum", Repository("AntumMT/mod-sounds", "a002ea8e"), [
        Rule(None, r".*_(ghost|laugh|mermaid|piano|robot|undead|zombie|whistle|whale|vomit|laser|plasma|boing).*"),
        Rule("noise", r"sounds/.*sounds_(?P<name>dog|puppy|cat)_.*\.ogg"),
        Rule("nature", rf"sounds/.*sounds_(?P<name>{names.ANIMALS}).*\.ogg", SOME),
        Rule("noise", rf"sounds/.*sounds_{TAKES}\.ogg"),
    ]),
    Source("esc10", Repository("karolpiczak/ESC-10", "553c8f17"), [
        Rule(None, r".*Dog bark/.*"),  # The benchmarks' dog.
        Rule(None, r".*-(40730|96460)-.*"),  # These are under the Sampling Plus licence.
        Rule("nature", r"\d+ - (?P<name>Rooster/.*)-.\.ogg"),
        Rule("noise", r"\d+ - (?P<name>.*)-.\.ogg"),
    ]),
    Source("maad", Repository("scikit-maad/scikit-maad", "a726add0"), [
        Rule("nature", r"data/indices/S4A03895_20190522_(?P<name>\d\d)\d+\.wav"),
    ]),
    Source("blanket", Repository("DrunkenToast/gui-project", "52d6f58b"), [  # Most others are in the benchmarks.
        Rule("nature", r"sounds/(?P<name>summernight)\.ogg"),
        Rule("noise", r"sounds/(?P<name>city|coffeeshop|storm|waves)\.ogg"),
    ]),
    Source("alarmclock", Repository("jtgsystems/modern-alarm-clock", "552ffc6f"), [
        Rule("nature", r"public/sfx/(?P<name>forest)\.mp3"),
        Rule("noise", r"public/sfx/(?P<name>.*)\.mp3"),
    ]),
    Source("harbour", Repository("hsbakshi/ambient-engine", "52201dab"), [
        Rule("noise", r"packages/web/public/assets/(?P<name>.*)\.mp3"),
    ]),
    Source("scratch", Package("scratch", "1.4.0.6~dfsg1-6.1"), [
        Rule(None, r".*/(HumanBeatbox|Scream|Jungle).*"),
        Rule("music", r".*/Sounds/(Music Loops|Instruments|Percussion)/(?P<name>.*)\.(mp3|wav)"),
        Rule("noise", r".*/Sounds/(Effects|Human|Animal(?=/Dog))/(?P<name>.*)\.(mp3|wav)"),
    ]),

    # Collections of music.
    Source("zento", Repository("mattioio/zento", "2a1bb25e"), [
        Rule("music", r"public/midi/tracks_mp3/(?P<name>.*)\.mp3"),
    ]),
    Source("librosa", Repository("librosa/data", "450cdd8a"), [
        Rule("music", r"audio/(?P<name>(Hungarian|Kevin|sorohanro).*)\.hq\.ogg"),
    ]),
    Source("lomiri", Package("lomiri-sounds", "22.02-1"), [
        Rule("music", r".*/ringtones/(?!Alarm|Call)(?P<name>.*)\.ogg"),
    ]),

    # Games.
    Source("redeclipse", Repository("redeclipse/sounds", "ce37957f"), [
        Rule(None, r".*(bart/|garsipal/|alien|ayy|drone|dark_|jumppad|teleport|waka|signal|morph/ambient|upinthe).*"),
        Rule("music", r"music/(?P<name>track_\d+)\.ogg"),  # The other pieces may be used only within the game.
        Rule("nature", r"ambience/(?P<name>forest.*|cycadas|nature1|nightcrickets)\.ogg", SOME),
        Rule("noise", r"ambience/(?P<name>waterfall|firealarm|alarm).*\.ogg"),  # Variants of the same recordings.
        Rule("noise", rf"ambience/{TAKES}\.ogg", SOME),
    ]),
    Source("cdda", Repository("Fris0uman/CDDA-Soundpacks", "88586bb6"), [
        Rule(None, r".*/(speech|deal_damage|radio|humming|mon_death|fatigue|weather_portal_storm|menu_.*)/.*"),
        Rule(None, r".*(_door/door_metal|_door/window|smash_success/window)/.*"),  # Some are not for commercial use.
        Rule("nature", r"sound/CC-Sounds/environment/.*/(?P<name>(weather_)?(clear|cloudy|sunny)_[^/]*)\.ogg", SOME),
        Rule("noise", r"sound/CC-Sounds/environment/.*/(?P<name>[^/]*?)(_inside)?\.ogg", SOME),
        Rule("noise", r"sound/CC-Sounds/(?P<name>.*)/.*\.ogg"),
    ]),
    Source("0ad", Archive("0ad-data", "0.0.26-1", "usr/share/games/0ad/mods/public/public.zip"), [
        Rule("music", r"audio/music/(?P<name>.*)\.ogg"),
        Rule("nature", r"audio/ambient/(dayscape|building(?=/amb_farm))/(?P<name>.*)\.ogg"),
        Rule("nature", r"audio/actor/fauna/animal/(?P<name>[a-z]+).*\.ogg"),
        Rule("noise", r"audio/ambient/.*/(?P<name>.*)\.ogg"),
        Rule("noise", rf"audio/(attack|resource|actor/(gate|ship|singlesteps|\w+/movement))/{TAKES}\.ogg"),
    ]),
    Source("stk", Package("supertuxkart-data", "1.4+dfsg-2"), [
        Rule(None, r".*(_fast|_f|Penguin_Party|cocoa_river|snowmountain|theGreatFair|klabauter_dance)\.ogg"),
        Rule("song", r".*/music/(?P<name>Boom_boom_boom)\.ogg"),
        Rule("music", r".*/music/(?P<name>.*)\.ogg"),
        Rule("nature", r".*/sfx/(?P<name>exotic-birds)\.ogg"),
        Rule("noise", r".*/sfx/(?P<name>river_loop|waterfall_loop_2|metal_clang)\.ogg"),
    ]),
    Source("ufoai", Archive("ufoai-music", "2.5-2", "usr/share/games/ufoai/base/0music.pk3"), [
        Rule("music", r"music/(?P<name>(Crystan|David|Marine|TheThings|azrael|dynamic|karl|return|van_).*)\.ogg"),
    ]),
    Source("ufoai", Archive("ufoai-sound", "2.5-2", "usr/share/games/ufoai/base/0snd.pk3"), [
        Rule("noise", r"sound/ambience/(?P<name>arcticwind|fire0\d|minepump03|sand-city|thunder\d|tv_static)\.ogg"),
        Rule("noise", r"sound/ambience/(?P<name>water0\d|waterfontain|wind_turbine|alien-ventilation)\.ogg"),
    ]),
    Source("naev", Package("naev-data", "0.8.2-1"), [
        Rule(None, r".*/(ambient2_5|zalek1)\.ogg"),  # A variant of another piece, and a wash of noise.
        Rule("music", r".*/music/(?P<name>(ambi|automat|battles|collective|combat|dvaered|empire|eureka|flf).*)\.ogg"),
        Rule("music", r".*/music/(?P<name>(intr|landing|nebu|sirius|tension|terminal|upbeat|void|zalek).*)\.ogg"),
    ]),
    Source("flare", Package("flare-game", "1.14-1"), [
        Rule(None, r".*/open_fire.*"),  # The same recording as the pool's fireplace.
        Rule("music", r".*/music/(?!cave)(?P<name>.*)_theme\.ogg"),
        Rule("nature", r".*/environment/(?P<name>bird_twitter|raven)_loop\.ogg"),
        Rule("noise", r".*/environment/(?!teleporter|forest_owl)(?P<name>.*)\.ogg"),
    ]),
    Source("horizons", Package("unknown-horizons", "2019.1-6"), [
        Rule("music", r".*/audio/music/(?P<name>.*)\.ogg"),
        Rule("noise", r".*/audio/sounds/(?P<name>lumberjack|main_square|smith|stonemason|warehouse|windmill).*\.ogg"),
    ]),
    Source("lincity", Package("lincity-ng-data", "2.9~git20150314-5"), [
        Rule(None, r".*/(Click|Commune|Monument|Shanty|School|University|Health|Residential).*"),
        Rule("nature", rf".*/sounds/(?=Parkland|Green|Farm|OrganicFarm){TAKES}\.wav"),
        Rule("noise", rf".*/sounds/{TAKES}\.wav"),
    ]),
    Source("hyperrogue", Package("hyperrogue-music", "12.0q-1"), [Rule("music", r".*/music/(?P<name>.*)\.ogg")]),
    Source("singularity", Package("singularity-music", "007-2"), [Rule("music", r".*/music/(?P<name>.*)\.ogg")]),
    Source("lugaru", Package("lugaru-data", "1.2-6"), [
        Rule("music", r".*/Sounds/(?P<name>Music.*)\.ogg"),
        Rule("noise", r".*/Sounds/(?P<name>DesertAmbient|Wind)\.ogg"),
    ]),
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
