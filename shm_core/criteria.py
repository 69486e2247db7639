"""Every threshold that decides a verdict, with its reason. Each result records their values.

Evidence is counted in *deviance*: twice the logarithm of the factor by which a hypothesis makes the data more likely.
For a defect that stands s standard deviations above the noise, it is about s².
"""

# Whether a defect is real. The threshold of detection is z² + SHAPE_ALLOWANCE, where noise alone gives a score above z
# somewhere in all that was searched with the chance FALSE_ALARM_RATE.
FALSE_ALARM_RATE = 1e-3
SHAPE_ALLOWANCE = 8.0  # what fitting a place and a size gains from noise, beyond the best probe
FAINT_MARGIN = 6.0  # this close to the threshold, a sign is too strong to dismiss and too weak to report
MODEL_DISCOUNT = 5.0  # less is asked of a defect that the network is sure of, since it weighs how plausible that is
KNOWN_DEFECT = 9.0  # three standard deviations: the place of a defect in the history is not searched for
POSSIBLE = 0.12  # the network's probability that is still worth a fit; below it, the network denies a defect
LIKELY = 0.5  # the network's probability from which it counts as sure
CERTAIN = 0.9  # and from which its lead is fitted although the scan shows nothing there
MOST_SPREAD = 1.6  # scores that scatter up to this much more than the noise allows raise the threshold in step
LEAD_MARGIN = 1.7  # standard deviations below the threshold, from which a score is worth a fit
FAINT_LEAD = 1.0  # further below it than this, only the best kind is fitted, and none if the network denies it
PLAIN = 4.0  # times the threshold: beside such a defect, the network may deny any lead that is below the threshold

# What it is.
RIVAL_MARGIN = 6.0  # an account that is this close to the best is given too: it is a twentieth as likely
RIVAL = 0.05  # another kind, ply or interface that is at least this likely is named beside the likeliest
RULED_OUT = 0.05  # a kind to which the network gives less is not fitted, where the one that it names leaves no sign
ONE_FEWER = 12.0  # how much worse one defect may fit than two, and still be preferred
WRONG_SCALE = 16.0  # the most that a strange compliance counts against a hypothesis: the files may be wrong
SOFTEST_VOID = 0.8  # of compliance: a void that costs more takes so much of the section that the scan sees it
FREED_FIXTURE = 10.0  # a finding must stand when the fixture may be this many times worse than is usual

# Whether the measurement is rightly placed on the twin. A doubt about that undoes any finding.
STRAY_OF_OUTLINE = 0.005  # of the points, which may lie off a flat face; a small hole that was measured across is more
STRAY_OF_SHAPE = 0.02  # likewise on a face of any shape, which a mesh follows less closely
STRAY_AS_ALIGNED = 0.03  # likewise where the user aligned them, and may have caught a fixture in the area
ALIGNED_WITHIN = 4.0  # standard deviations of the stated alignment, beyond which a point is off the face
FORM_ERROR, EDGE_TOLERANCE = 0.3, 0.4  # mm by which a part's face, and its edge, may differ from the drawing
RIVAL_CAMERA = 9.0  # a view whose χ² is within this of the best is not ruled out
ABSURD_CAMERA = 60.0  # a χ² that no real camera has
MARK_MISS = 4.5  # standard deviations by which the best camera may miss a mark
IMAGE_TOLERANCE = 1.5  # mm of standard deviation that the fit can absorb; or else a third of an element
MOST_BLANK, LEAST_TRACED = 0.15, 0.5  # of the twin's edges: dark in the image, and found in it
MOST_FILLED = 0.2  # of a hole, that may have a signal

# Whether the twin fits the test.
COMPLIANCE_LIMIT = 0.06  # a modulus 3% off, with the usual errors of thickness and load, stays inside this
CALIBRATION_LIMIT = 0.15  # an uncertain sensor widens that, but a ply at a wrong angle must not hide in it
NO_DEFORMATION = -0.9  # a compliance below this is a tenth of the twin's response, or the opposite
STRANGE = 4.5  # standard deviations, for any other departure from the drawing
COMPLIANCE_TRADE, DEPARTURE_TRADE = 0.3, 10.0  # those two limits widen by this times the stiffness that findings cost
MOST_YIELDED = 0.1  # of the face; the twin is elastic

# Whether something is left unexplained.
UNEXPLAINED_MISFIT = 1.15  # root-mean-square residual over the noise
MOSTLY = 0.8  # of the signal: what findings must explain to stand when some is left
MOST_LEFT, LEAST_LEFT = 0.6, 0.03  # a bad fit leaves more than these shares of its signal, and of the nominal one
OPPOSITE = 1.3  # a score of the wrong sign that is this many times the best says that no kind is right
LONG = 0.5  # of the measured length: a defect so long passes for a low modulus, and the sound rest for stiffer
SIDE_FORCES = 0.02  # of their priors: stronger forces on a strip's sides are real, or they stand in for a defect
MOST_GLITCHES = 6  # places with wild readings that may be set aside
LOST_PATCH = 2.0  # squared subsets: a smaller patch of points lost under load is glare or flaked paint

# Whether the test could have shown it.
LEAST_INSPECTED = 0.35  # of the face, or of the region of interest
LEAST_SENSITIVE = 0.5  # of the inspected area, over which each kind must be detectable at a small enough size
LEAST_EXCITED = 0.1  # of that area: a kind that this sort of load excites in less is a stated limit, and no bar
NINE_IN_TEN = 1.28  # standard deviations: a detectable defect passes the threshold this often
FAMILIAR = 2.5  # how many times beyond the range of its training a network is still used


def recorded(detection: float) -> dict[str, float]:
    """All of them by name, with the threshold of detection that they gave for one test."""
    return {"detection": detection} | {name.lower(): value for name, value in globals().items() if name.isupper()}
