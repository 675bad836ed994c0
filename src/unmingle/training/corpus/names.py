"""What the files of the large sound libraries hold, going by their names, as regular expressions."""

TAKES = r"(?P<name>...+?)([-_. ]*\d.*)?"  # A name without its number, which joins the takes of one sound.


def _any_of(entries: str) -> str:
    return "|".join(entries.split())


def _berklee(entries: str) -> str:
    """The pattern of the Berklee library's files that have one of these entries somewhere in their names."""
    return rf"berklee/(?=.*(?:{_any_of(entries)})){TAKES}\.mp3"


# Voices, imitations of animals, synthesizers, and pitched sounds that could pass for either noise or music.
BERKLEE_DOUBTFUL = _berklee(r"""
    voice voc vox formant yell scream talking human mouth_(?!harp) mouthn cheek lip_ tongue breath impression mooo quack
    animal fakejungle ghost alien evil monster enotherapy fume decent martin (?<!s)tone (?<=[a-z]s)tone amin theremin
    synth(?!arp) syn_ analog fm_ kaos laser modulator feedback glitch roland computer_ reso_ resonating atmosph _pad
    multi_layered collage strange_loop ufo spaceship space_ shimmer (?<=/)sub\d gong_gr madgong whistl pling
    (?<=/)ping\d (?<=/)ring (?<=/)ting twang pluck rubber_?band ruler_ bottle_blow tubeblowing tube_reso zube
    tuning_fork wine_?glass bowed bow_ balloon_trumpet balloonbass drumming melodic rhythm(?!icloop) chime(?!s_\d)
    (?<=/)bell bowl_bell brassbowl _bell tinybell rainstick pitched_metal weird_saw sax_reed torture violin_scratch
    guitar_(scrape|pick|hit) piano_hit misc_perc random_perc vibra_ (?<=/)pvc (?<=/)jug scissor_hh boing (?<=/)roll\d
    thumb_roll filtered flam_ cymbolscratch outside_boston (?<=/)horse (?<=/)dog\d impulse mouthpiece
""")
BERKLEE_MUSIC = _berklee(r"""
    (?<!sh)arp kalimba anklung bamboo banjo bass cymbal (?<=/)cym _cym gong casio cello comping flute conga cowbell
    dig.r.doo didgeridoo kick\d kick\. (?<=/)drum _drum funk groov goove _beat_ guitar harmonica khaen marimba music_box
    piano recorder_ tambourine shaker sitar snare street_perc tabla techno templebell violin woodblock
""")
BERKLEE_NATURE = _berklee("bird chirping chriping")

ANIMALS = _any_of("""
    bat bear bee bird bumble camel canary chicken cicada cobra cow coyote cricket crow dolphin duck elephant frog
    giraffe goat goose gorilla grasshopper horse hyena jaguar lamb leopard lion loon monkey mouse owl parrot peacock
    penguin pig quail raccoon rooster sea_lion seagull sheep snake squirrel tiger toucan trumpeter turkey vulture wolf
    woodpecker yak zebra
""")
