# ruff: noqa: E501
"""Laws from engineering, chemistry and biology, as they would reach a user's table.

Their constants are hidden in the formula, their units are the customary ones, and most tables have
columns on which the target does not depend. Each entry is the name, the target with its unit, the
formula, and each column with its unit and range. A formula holds in the columns' own units, except
that temperatures are in kelvin and angles in radians. A decimal exponent is one to be fitted.

Both lists were in view when the known laws and the prior were set.
"""

DEVELOPMENT = (
    ("Michaelis–Menten", "v [umol/min]", "12.4*S/(3.1 + S)", "S [mmol/L] 0.5 20; V [mL] 1 3"),
    ("Arrhenius", "k [1/s]", "4.2e7*exp(-6300.0/T)", "T [degC] 10 120; p [bar] 1 3"),
    ("Hill", "Y", "p**2.7/(6600.0 + p**2.7)", "p [mmHg] 20 90; m [g] 1 5"),
    ("Newton's cooling", "T [K]", "293.4 + 61.0*exp(-0.083*t)", "t [min] 0 40; h [%] 30 60"),
    ("Van der Waals", "p [bar]", "0.08314*T/(V - 0.0427) - 3.64/V**2", "T [K] 300 500; V [L/mol] 0.2 0.8"),
    ("Poiseuille", "Q [mL/min]", "1473.0*dp*d**4/(mu*L)", "dp [kPa] 1 5; d [mm] 1 3; mu [cP] 1 4; L [mm] 100 400; T [degC] 15 30"),
    ("Dittus–Boelter", "Nu", "0.023*Re**0.8*Pr**0.4", "Re 10000 40000; Pr 1 5; ratio 20 60"),
    ("Stefan–Boltzmann", "P [W]", "4.8e-12*A*(T**4 - Ta**4)", "A [cm**2] 10 40; T [degC] 200 600; Ta [degC] 0 150; m [g] 20 70"),
    ("Nernst", "E [mV]", "340.0 + 0.0431*T*log(ox/red)", "T [degC] 5 70; ox [mmol/L] 1 5; red [mmol/L] 1 5"),
    ("Logistic growth", "N", "950.0/(1 + 42.0*exp(-0.55*t))", "t [h] 0 16; T [degC] 35 38"),
    ("Damped oscillation", "x [mm]", "14.0*exp(-0.31*t)*cos(4.7*t + 0.6)", "t [s] 0 8"),
    ("Competitive inhibition", "v [nmol/s]", "8.5*S/(2.2*(1 + C/0.7) + S)", "S [mmol/L] 2 10; C [umol/L] 0.5 2.5; pH 6 8"),
    ("Cantilever", "w [mm]", "0.0058*F*L**3/(b*h**3)*1000", "F [N] 5 25; L [cm] 20 60; b [mm] 10 30; h [mm] 3 8; T [degF] 60 80"),
    ("RC low-pass", "G", "1/sqrt(1 + 3.95e-5*f**2*R**2*C**2)", "f [Hz] 20 100; R [kohm] 1 5; C [uF] 0.5 2"),
    ("Antoine", "p [kPa]", "1.19e7*exp(-3816.0/(T - 46.1))", "T [degC] 5 150; V [L] 1 2"),
    ("Projectile range", "R [ft]", "0.0669*v**2*sin(2*theta)", "v [mph] 20 80; theta [deg] 15 70; m [lb] 1 4"),
    ("Kleiber", "B [kcal/day]", "70.0*M**0.74", "M [kg] 20 100; age [year] 2 9; T [degC] 36 39"),
    ("Ergun", "G [kPa/m]", "0.15*u*(1 - e)**2/(d**2*e**3) + 1.75e-3*u**2*(1 - e)/(d*e**3)", "u [mm/s] 20 100; e 0.35 0.6; d [mm] 1 4"),
    ("Diode", "J [mA]", "2e-6*(exp(6.4*V/T) - 1)", "V [mV] 100 500; T [degC] 0 90"),
    ("Bateman", "C [mg/L]", "0.031*D*(exp(-0.17*t) - exp(-1.3*t))", "D [mg] 100 500; t [h] 0 14; height [cm] 150 190"),
    ("Drag and rolling", "P [kW]", "1.1e-5*A*v**3 + 3.3e-5*m*v", "A [m**2] 1.5 3; v [km/h] 30 130; m [kg] 900 2200; T [degC] 0 30"),
    ("Von Bertalanffy", "W [g]", "820.0*(1 - exp(-0.35*t))**3", "t [year] 0 12; depth [m] 10 50"),
    ("Gaussian line", "A", "0.08 + 1.3*exp(-(w - 532.0)**2/290.0)", "w [nm] 480 600"),
    ("Sutherland", "mu [uPa*s]", "1.458*T**(3/2)/(T + 110.4)", "T [degC] -50 700; p [atm] 1 3"),
    ("Hall–Petch", "s [MPa]", "70.0 + 740.0/sqrt(d)", "d [um] 10 50; L [mm] 20 50; rate [1/s] 1 4"),
    ("Log-mean heat flow", "Q [kW]", "0.85*A*(a - b)/log(a/b)", "A [m**2] 2 10; a [K] 40 80; b [K] 5 25"),
    ("Adiabatic compression", "T2 [K]", "T1*(p2/p1)**0.283", "T1 [degC] 0 60; p1 [psi] 10 30; p2 [bar] 3 12; n [rpm] 900 1500"),
    ("Substrate inhibition", "mu [1/h]", "0.9*S/(1.8 + S + S**2/14.0)", "S [g/L] 0.2 30; V [L] 1 5"),
    ("Second-order decay", "C [mol/L]", "C0/(1 + 0.045*C0*t)", "C0 [mol/L] 0.5 2.5; t [s] 10 50; stir [rpm] 100 300"),
    ("Platinum resistor", "R [ohm]", "R0*(1 + 3.85e-3*(T - 273.15))", "R0 [ohm] 100 500; T [degC] -40 200; J [mA] 0.5 1"),
    ("Fin", "Q [W]", "0.012*dT*sqrt(h)*tanh(0.0071*L*sqrt(h))", "dT [K] 20 80; h [W/(m**2*K)] 20 100; L [mm] 10 50"),
    ("Gompertz", "V [mm**3]", "1800.0*exp(-4.1*exp(-0.12*t))", "t [day] 0 40; m [g] 18 28"),
)  # fmt: skip

SET_ASIDE = (
    ("Langmuir, two gases", "q [mmol/g]", "1.9*a/(1 + 0.6*a + 0.25*b)", "a [bar] 1 5; b [bar] 2 10; m [g] 1 2"),
    ("Eyring", "k [1/s]", "3.1e6*T*exp(-7400.0/T)", "T [degC] 0 140; c [mol/L] 0.1 0.5"),
    ("Freundlich", "q [mg/g]", "6.3*c**0.43", "c [mg/L] 10 50; V [mL] 50 200; T [degC] 18 26"),
    ("Capacitor charging", "V [V]", "V0*(1 - exp(-0.0213*t/R))", "V0 [V] 3 12; t [ms] 50 250; R [kohm] 1 5; T [degC] 20 30"),
    ("Manning", "v [ft/s]", "114.0*R**(2/3)*sqrt(S)", "R [ft] 1 5; S 0.001 0.005; T [degF] 40 70"),
    ("Euler buckling", "P [kN]", "0.0102*d**4/L**2*1000", "d [mm] 10 30; L [cm] 50 200; m [kg] 1 3"),
    ("Beer–Lambert", "J [uW]", "J0*exp(-0.37*c*L)", "J0 [uW] 50 150; c [mmol/L] 0.5 2.5; L [cm] 0.5 2; T [degC] 20 25"),
    ("Debye–Hückel", "lg", "-0.509*z**2*sqrt(J)/(1 + 1.3*sqrt(J))", "z 1 3; J [mol/L] 0.1 0.5"),
    ("Lennard-Jones", "U [meV]", "41.0*((3.4/r)**12 - (3.4/r)**6)", "r [angstrom] 3.3 6"),
    ("Holling III", "f [1/day]", "24.0*N**2/(310.0 + N**2)", "N [1/m**2] 2 60; T [degC] 15 25"),
    ("Barometric", "p [hPa]", "1013.0*exp(-34.2*h/T)", "h [km] 0 9; T [degC] -30 30; wind [knot] 2 20"),
    ("Stokes settling", "v [mm/s]", "5.45e-4*d**2*(rp - rf)/mu", "d [um] 10 50; rp [g/cm**3] 2 4; rf [g/cm**3] 0.8 1.2; mu [cP] 1 5; H [cm] 10 40"),
    ("Series RLC", "Z [ohm]", "sqrt(R**2 + (0.0628*f - 15900.0/f)**2)", "R [ohm] 10 50; f [Hz] 200 1000"),
    ("Pipe insulation", "q [W/m]", "0.25*(Ti - To)/log(ro/ri)", "Ti [degC] 80 200; To [degC] 0 30; ro [mm] 60 100; ri [inch] 0.5 1.2; v [m/s] 1 3"),
    ("Body surface", "A [m**2]", "0.007184*W**0.425*H**0.725", "W [kg] 40 120; H [cm] 140 200; age [year] 20 70"),
    ("Ricker", "R", "3.4*S*exp(-0.0021*S)", "S 50 2000; T [degC] 6 12"),
    ("Stopping distance", "d [m]", "0.39*v + 0.0039*v**2/mu", "v [km/h] 30 130; mu 0.3 0.9; m [kg] 900 2000"),
    ("Orifice", "Q [L/min]", "0.92*d**2*sqrt((p1 - p2)/rho)", "d [mm] 2 8; p1 [bar] 4 8; p2 [bar] 1 2; rho [kg/L] 0.7 1.3; T [degC] 10 40"),
    ("Tafel", "eta [mV]", "118.0 + 52.0*log(j) + 0.8*j", "j [mA/cm**2] 20 100; A [cm**2] 1 4"),
    ("Dose–response", "E [%]", "8.0 + 85.0/(1 + (4.5/c)**1.6)", "c [umol/L] 3 15; m [g] 20 30"),
    ("Rocket", "dv [km/s]", "0.00981*Isp*log(1 + mp/md)", "Isp [s] 250 450; mp [tonne] 10 50; md [tonne] 2 8; D [m] 2 4"),
    ("Two-phase decay", "A [Bq]", "900.0*exp(-0.48*t) + 240.0*exp(-0.035*t)", "t [min] 0 50; d [cm] 2 4"),
    ("Cauchy dispersion", "n", "1.5046 + 4200.0/w**2", "w [nm] 380 900; T [degC] 15 25; d [mm] 1 5"),
    ("Lorentzian line", "S [mV]", "46.0/(1 + (f - 212.0)**2/30.0)", "f [MHz] 180 250; P [mW] 1 2"),
    ("Vogel–Fulcher", "mu [mPa*s]", "0.029*exp(507.0/(T - 149.0))", "T [degC] 0 100; p [bar] 1 5"),
    ("Seasonal demand", "D [MW]", "410.0 + 65.0*sin(0.0172*t + 1.1) + 0.04*t", "t [day] 0 1100; price 20 60"),
    ("Bi-substrate enzyme", "v [umol/s]", "5.2*A*B/(1.4*B + 0.6*A + A*B)", "A [mmol/L] 1 5; B [mmol/L] 0.4 2; T [degC] 25 37"),
    ("Paris crack growth", "g [nm]", "0.011*(s*sqrt(a))**3.2*1e-5", "s [MPa] 50 150; a [mm] 2 10; f [Hz] 5 20"),
    ("Pump curve", "H [m]", "1.6e-5*n**2 - 0.0035*Q**2", "n [rpm] 1400 3000; Q [m**3/h] 10 70; T [degC] 10 60"),
    ("Light response", "P [umol/(m**2*s)]", "21.0*tanh(0.0026*J) - 1.7", "J [umol/(m**2*s)] 0 1500; h [%] 40 80"),
    ("Malus", "J [lux]", "3.0 + 0.92*J0*cos(theta)**2", "J0 [lux] 100 500; theta [deg] 0 180; d [cm] 10 30"),
    ("Rate law", "r [mol/(L*s)]", "5.1e5*exp(-5200.0/T)*A**2*B", "T [degC] 20 90; A [mol/L] 0.2 1; B [mol/L] 0.5 2; V [mL] 50 250"),
)  # fmt: skip
