"""The codes of what can be wrong with a list of recipients, or with one number."""

from typing import Literal

NumberReason = Literal[
    "numberTooLong",
    "notOneNumber",
    "invalidJid",
    "impossibleNumber",
    "missingDigit",
    "notAPhoneNumber",
    "foreignNumber",
    "ambiguousCountry",
    "numberNeedsCountry",
]
FormReason = Literal[
    "invalidForm",
    "partTooLarge",
    "repeatedPart",
    "fileRequired",
    "textRequired",
    "objectRequired",
    "dryRunDiffers",
    "mediaRequired",
    "unknownCountry",
    "unknownEncoding",
    "encodingNeedsCsv",
]
FileReason = Literal[
    "fileTooLarge",
    "tooManyRows",
    "rowTooLong",
    "workbookTooLarge",
    "unsupportedFormat",
    "damagedWorkbook",
    "notText",
    "wrongEncoding",
    "mixedEncodings",
    "unclosedQuote",
]
RecipientsReason = Literal[
    "noRecipients",
    "tooManyRecipients",
    "tooMuchText",
    "listNeedsCountry",
    "nulInValue",
    "noNumberColumn",
    "unknownNumberColumn",
    "ambiguousNumberColumn",
    "unknownReferenceColumn",
    "ambiguousReferenceColumn",
    "tooManyVariables",
    "unknownVariable",
    "ambiguousVariable",
    "malformedVariable",
    "sendAtInRow",
]
ListReason = Literal[NumberReason, FormReason, FileReason, RecipientsReason]

RejectedReason = Literal[
    "invalidNumber",
    "roundedNumber",
    "countryRequired",
    "missingValue",
    "duplicate",
    "optedOut",
    "textTooLong",
    "referenceTooLong",
]
RejectedCause = Literal[NumberReason, "noNumber", "emptyValue", "extraCells", "blankText"]

WarningCode = Literal[
    "severalNumbers",
    "repeatedNumber",
    "hiddenRows",
    "otherSheets",
    "ignoredOption",
    "strayBraces",
    "sendAtPassed",
    "willExpire",
]
