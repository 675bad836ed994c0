"""What the files of the Berklee sound library hold, going by their names. Each entry is a regular expression."""

TAKES = r"(?P<name>...+?)([-_. ]*\d.*)?"  # A name without its number, which joins the takes of one sound.


def _names(entries: str) -> str:
    return rf"berklee/(?=.*(?:{'|'.join(entries.split())})){TAKES}\.mp3"


DOUBTFUL = _names(r"""
    voice voc vox formant yell scream talking human mouth_(?!harp) mouthn cheek lip_ tongue breath impression mooo quack
    animal fakejungle ghost alien evil monster enotherapy fume decent martin (?<!s)tone (?<=[a-z]s)tone amin theremin
    synth(?!arp) syn_ analog fm_ kaos laser modulator feedback glitch roland computer_ reso_ resonating atmosph _pad
    multi_layered collage strange_loop ufo spaceship space_ shimmer (?<=/)sub\d gong_gr madgong whistl pling (?<=/)ping\d
    (?<=/)ring (?<=/)ting twang pluck rubber_?band ruler_ bottle_blow tubeblowing tube_reso zube tuning_fork wine_?glass bowed
    bow_ balloon_trumpet balloonbass drumming melodic rhythm(?!icloop) chime(?!s_\d) (?<=/)bell bowl_bell brassbowl _bell
    tinybell rainstick pitched_metal weird_saw sax_reed torture violin_scratch guitar_(scrape|pick|hit) piano_hit
    misc_perc random_perc vibra_ (?<=/)pvc (?<=/)jug scissor_hh boing (?<=/)roll\d thumb_roll filtered flam_ cymbolscratch
    outside_boston (?<=/)horse (?<=/)dog\d impulse mouthpiece
""")
MUSIC = _names(r"""
    (?<!sh)arp kalimba anklung bamboo banjo bass cymbal (?<=/)cym _cym gong casio cello comping flute conga cowbell dig.r.doo
    didgeridoo kick\d kick\. (?<=/)drum _drum funk groov goove _beat_ guitar harmonica khaen marimba music_box piano recorder_
    tambourine shaker sitar snare street_perc tabla techno templebell violin woodblock
""")
NATURE = _names("bird chirping chriping")
