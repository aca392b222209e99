# The task from which `auf-bench nhanes` derives the benchmark. See docs/nhanes.md.
description: >-
  Diet, sitting and BMI against diabetes markers, fitted to NHANES 2011-2018. Our reconstruction:
  a simulator, not medical evidence.
context: [Age, Sex, Race, FamilyHx_Diabetes]
actions:
  CalIntake: {min: 1200, max: 3000}
  CarbIntake: {min: 120, max: 300}
  FiberIntake: {min: 6, max: 35}
  Sedentary_min: {min: 120, max: 600}
  BMI: {min: 20, max: 35}
goal: [HbA1c < 5.7, FPG < 100]
graph:
  FamilyHx_Diabetes: [Age, Sex, Race]
  Education: [Age, Sex, Race]
  Income_Ratio: [Age, Sex, Race, Education]
  CalIntake: [Age, Sex, Race, Education, Income_Ratio]
  CarbIntake: [Age, Sex, Race, CalIntake]
  FiberIntake: [Age, Sex, Race, Education, Income_Ratio, CalIntake, CarbIntake]
  Sedentary_min: [Age, Sex, Race, Education, Income_Ratio]
  BMI: [Age, Sex, Race, FamilyHx_Diabetes, Education, Income_Ratio,
        CalIntake, CarbIntake, FiberIntake, Sedentary_min]
  SBP: [Age, Sex, Race, BMI, Sedentary_min]
  DBP: [Age, Sex, Race, BMI, SBP]
  HDL: [Age, Sex, Race, CalIntake, CarbIntake, FiberIntake, Sedentary_min, BMI]
  TotalCholesterol: [Age, Sex, BMI, FiberIntake, HDL]
  FPG: [Age, Sex, Race, FamilyHx_Diabetes, Education, Income_Ratio,
        CalIntake, CarbIntake, FiberIntake, Sedentary_min, BMI, SBP, HDL, TotalCholesterol]
  HbA1c: [Age, Sex, Race, FamilyHx_Diabetes, Education, Income_Ratio,
          CalIntake, CarbIntake, FiberIntake, Sedentary_min, BMI, SBP, HDL, TotalCholesterol, FPG]
