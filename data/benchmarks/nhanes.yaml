description: 'Diet, sitting and BMI against diabetes markers, fitted to NHANES 2011-2018. Our reconstruction:
  a simulator, not medical evidence.'
variables:
  Age: {fitted: nhanes.fitted.json}
  Sex: {fitted: nhanes.fitted.json}
  Race: {fitted: nhanes.fitted.json}
  FamilyHx_Diabetes: {fitted: nhanes.fitted.json}
  Education: {fitted: nhanes.fitted.json}
  Income_Ratio: {fitted: nhanes.fitted.json}
  CalIntake: {fitted: nhanes.fitted.json}
  Sedentary_min: {fitted: nhanes.fitted.json}
  CarbIntake: {fitted: nhanes.fitted.json}
  FiberIntake: {fitted: nhanes.fitted.json}
  BMI: {fitted: nhanes.fitted.json}
  SBP: {fitted: nhanes.fitted.json}
  HDL: {fitted: nhanes.fitted.json}
  DBP: {fitted: nhanes.fitted.json}
  TotalCholesterol: {fitted: nhanes.fitted.json}
  FPG: {fitted: nhanes.fitted.json}
  HbA1c: {fitted: nhanes.fitted.json}
context: [Age, Sex, Race, FamilyHx_Diabetes]
actions:
  CalIntake: {min: 1200, max: 3000}
  CarbIntake: {min: 120, max: 300}
  FiberIntake: {min: 6, max: 35}
  Sedentary_min: {min: 120, max: 600}
  BMI: {min: 20, max: 35}
goal: [HbA1c < 5.7, FPG < 100]
categorical: [Education, FamilyHx_Diabetes, Race, Sex]
