"""The words that say nothing of what a clause is about. All are normalised forms."""

from jaxsent.text.informal import word_set

NEGATIONS = word_set("not n't no never cannot nothing none without")

GRAMMAR = word_set(
    """a an the this that these those some any each every all both either neither other another such
    own same much many more most less least few several enough i me my mine myself we us our ours
    you your yours yourself he him his she her hers it its itself they them their theirs there here
    who whom whose what which when where why how whatever one ones something anything everything
    someone anyone everyone anybody everybody nobody am is are was were be been being 's 're 'm 've
    'd 'll im ive id u ur r do does did done doing have has had having will wo would shall sha
    should can ca could may might must gon na get gets got gotten getting go goes went gone going
    come comes came coming make makes made making say says said seem seems seemed of in on at to for
    with from by about as into onto over under up down out off around through after before since
    until till during than like and or but nor so yet if unless because cause though although
    however while whereas except also too very really quite pretty rather just only even still
    already again ever always often sometimes usually now then once anymore almost kinda somewhat
    super extremely absolutely totally completely simply truly definitely certainly probably maybe
    perhaps actually honestly seriously literally basically overall especially highly incredibly way
    well far else anyway anyways unfortunately sadly yes yeah oh please etc lol omg @user link rt br
    amp quot"""
)

# Approval and disapproval that could be of anything, and what writers say that they will do.
OPINIONS = word_set(
    """good better best great greatest excellent amazing amazingly awesome wonderful fantastic
    fabulous outstanding superb perfect perfectly perfection brilliant terrific incredible
    phenomenal lovely nice nicely fine ok okay alright decent cool stellar exceptional impressive
    impressed bad badly worse worst terrible terribly horrible horribly horrid awful awfully poor
    poorly lousy dreadful atrocious abysmal horrendous appalling gross disgusting nasty pathetic
    ridiculous stupid dumb lame useless worthless pointless garbage trash rubbish junk crap crappy
    shit shitty suck sucks sucked sucky fuck fucking damn hell mediocre subpar meh average
    unacceptable unimpressed underwhelming underwhelmed disappoint disappoints disappointed
    disappointing disappointment dissapointed disapointed letdown bummer bummed shame sad sorry
    unhappy upset angry mad annoyed annoying frustrated frustrating frustration irritating
    unfortunate joke disaster nightmare fail love loves loved loving likes liked enjoy enjoys
    enjoyed enjoying adore hate hates hated dislike happy glad pleased satisfied thrilled excited
    favorite favourite fan recommend recommends recommended recommending avoid beware bother regret
    thank thanks thx wow ugh yuck yay star stars rating rate review reviews wish wished hope hoped
    hopes hoping want wants wanted expect expected expecting expectations think thought guess know
    feel felt try tried trying give gave giving back return returned returning sent send keep
    keeping special"""
)

# Nouns that name nothing to have an opinion of: amounts, times, places in a sentence, and people
# who stand for the writer. They may still end a compound, as in "wait time" or "battery life".
VAGUE = word_set(
    """thing stuff way lot bit kind sort type part side rest couple pair number amount ton bunch
    piece one bottom front back end middle inside outside left right while time moment minute min
    hour hr day night week weekend month year today morning afternoon evening past future point
    reason fact case idea sense chance matter course plus minus same best worst first second last
    next other latest own few half whole try look need use go must star review reviewer people
    person everyone someone guy friend husband wife boyfriend girlfriend daughter son mom mother dad
    father sister family life world problem issue complaint pro con favorite favourite thanks small
    medium large regular petite xs xxs xl lb th st nd rd link opinion start show help least wish
    hope thought love hate like work wo sha ca nt na br amp quot"""
)

# With these alone a clause still names nothing, as in "a terrible experience" or "the worst thing".
FILLERS = word_set(
    """thing things stuff lot bit little kind sort type experience experiences problem problems
    issue issues complaint part people person guys world life reason fact idea time times day today
    year years first last next two three real total complete major zero sure let tell see put take
    away right fix fixed buy bought help use purchase purchased"""
)

# What a writer does about a fault. It is a fault itself only if it cannot be done.
REMEDIES = word_set("uninstall uninstalled uninstalling reinstall reinstalled reinstalling delete")

# Before an opinion or a filler these speak of no size, as in "a big disappointment".
INTENSIFIERS = word_set("big biggest huge")

# The thing under review, whatever it is. A set of texts may have more such words of its own.
SUBJECTS = word_set(
    """app apps application device product item place restaurant hotel airline company business
    store shop retailer brand"""
)

# Embeddings put opposites side by side, but "too big" and "too small" call for different mends.
OPPOSITES = [
    (word_set(one), word_set(other))
    for one, other in [
        (
            "big bigger large larger huge enormous oversized loose baggy wide bulky roomy",
            "small smaller tiny tight tighter narrow snug cramped",
        ),
        ("long longer", "short shorter"),
        ("thick heavy", "thin light sheer flimsy"),
        ("hot warm", "cold freezing lukewarm"),
        ("loud noisy", "quiet faint"),
        ("bright", "dark dim"),
        ("early", "late delayed delay delays"),
        ("expensive overpriced pricey", "cheap cheaply"),
        ("overcooked burnt", "undercooked raw"),
    ]
]
